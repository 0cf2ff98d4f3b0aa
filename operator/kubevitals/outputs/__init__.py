"""Where verdicts go: HealthReports, metrics and the terminal."""
