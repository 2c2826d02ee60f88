// Prints what Prometheus's OTLP translator calls each line of its input: KIND NAME [UNIT].
package main

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/prometheus/otlptranslator"
)

var kinds = map[string]otlptranslator.MetricType{
	"counter":   otlptranslator.MetricTypeMonotonicCounter,
	"updown":    otlptranslator.MetricTypeNonMonotonicCounter,
	"gauge":     otlptranslator.MetricTypeGauge,
	"histogram": otlptranslator.MetricTypeHistogram,
}

func translate(line string) (string, error) {
	kind, rest, _ := strings.Cut(line, " ")
	if kind == "label" {
		return new(otlptranslator.LabelNamer).Build(rest)
	}
	metricType, known := kinds[kind]
	if !known {
		return "", fmt.Errorf("unknown kind %q", kind)
	}
	name, unit, _ := strings.Cut(rest, " ")
	namer := otlptranslator.NewMetricNamer("", otlptranslator.UnderscoreEscapingWithSuffixes)
	return namer.Build(otlptranslator.Metric{Name: name, Unit: unit, Type: metricType})
}

func main() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		name, err := translate(lines.Text())
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(name)
	}
}
