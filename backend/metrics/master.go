package metrics

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"saltlink/backend/link"
	"saltlink/backend/masterview"
)

// AddMaster returns the function that takes each verdict on this host's master. Its metrics appear with the first.
func (m *Metrics) AddMaster() func(masterview.Health) {
	var latest atomic.Pointer[masterview.Health]
	m.registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		if h := latest.Load(); h != nil {
			collectMaster(*h, out)
		}
	}))
	return func(h masterview.Health) { latest.Store(&h) }
}

func collectMaster(h masterview.Health, out chan<- prometheus.Metric) {
	gauge := func(name, help string, value float64, labels prometheus.Labels) {
		labels["master"] = h.Name()
		desc := prometheus.NewDesc("saltlink_salt_master_"+name, help, nil, labels)
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value)
	}
	for _, status := range []link.Status{link.StatusOK, link.StatusWarning, link.StatusCritical, link.StatusUnknown} {
		gauge("status", "1 for the status of this host's master.", map[link.Status]float64{h.Status: 1}[status],
			prometheus.Labels{"status": string(status)})
	}
	for _, finding := range h.Findings { // A master has one finding at most for each code.
		gauge("finding", "1 for each finding of the master.", 1,
			prometheus.Labels{"code": string(finding.Code), "severity": string(finding.Severity)})
	}
	for state, count := range map[string]int{"accepted": h.Accepted, "connected": h.Connected, "pending": h.Pending} {
		gauge("minions", "The master's minions.", float64(count), prometheus.Labels{"state": state})
	}
	if h.Ping > 0 {
		gauge("ping_seconds", "How long a request worker took to answer.", h.Ping.Duration().Seconds(),
			prometheus.Labels{})
	}
	gauge("check_timestamp_seconds", "When the master was last checked.", float64(h.At.Unix()), prometheus.Labels{})
}
