apiVersion: v2
name: gputap
description: Always-on GPU telemetry for AMD and NVIDIA, exported through OpenTelemetry
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [gpu, opentelemetry, observability]
