"""The programs in the chart's pods. They are private: chart and image are released together."""
