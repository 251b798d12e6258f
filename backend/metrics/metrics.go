// Package metrics turns the updates of watched minions into Prometheus metrics,
// for HTTP and for node_exporter's textfile collector.
package metrics

import (
	"cmp"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/common/expfmt"

	"saltlink/backend/internal/files"
	"saltlink/backend/link"
)

// Metrics holds the metrics of a host's minions. A scrape reads what is already known, and starts no probe.
type Metrics struct {
	registry *prometheus.Registry

	mu      sync.Mutex
	minions []*Minion
}

// New returns the metrics of this release of saltlink, with no minion yet.
func New(version string) *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry()}
	build := prometheus.GaugeOpts{
		Name: "saltlink_build_info", Help: "Always 1; the label is saltlink's release.",
		ConstLabels: prometheus.Labels{"version": version},
	}
	m.registry.MustRegister(prometheus.NewGaugeFunc(build, func() float64 { return 1 }))
	// With no minion yet it describes nothing, which leaves it free to omit what is unknown.
	m.registry.MustRegister(prometheus.CollectorFunc(m.collect))
	return m
}

// Add returns the metrics of one more minion. They appear with its first update.
func (m *Metrics) Add() *Minion {
	m.mu.Lock()
	defer m.mu.Unlock()
	minion := &Minion{events: map[link.EventKind]int{}, actions: map[ending]int{}}
	m.minions = append(m.minions, minion)
	return minion
}

func (m *Metrics) collect(out chan<- prometheus.Metric) {
	m.mu.Lock()
	defer m.mu.Unlock()
	taken := map[string]bool{}
	for _, minion := range m.minions {
		minion.mu.Lock()
		s := minion.snapshot
		minion.mu.Unlock()
		if s.At.IsZero() {
			continue
		}
		name := cmp.Or(s.ID, s.ConfigDir)
		for taken[name] {
			name += " " + cmp.Or(string(s.Kind), s.ConfigDir)
		}
		taken[name] = true
		minion.collect(func(s series, value float64, labels ...string) {
			metric, err := prometheus.NewConstMetric(s.desc, s.kind, value, append([]string{name}, labels...)...)
			if err != nil {
				metric = prometheus.NewInvalidMetric(s.desc, err)
			}
			out <- metric
		}, time.Now())
	}
}

const maxScrapes = 4

// Handler answers GET /metrics, with the process's own metrics added, and nothing else.
func (m *Metrics) Handler() http.Handler {
	own := prometheus.NewRegistry()
	own.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collectors.NewGoCollector())
	// A compressor would take more memory than all of the answer.
	options := promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes, DisableCompression: true}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(prometheus.Gatherers{m.registry, own}, options))
	return mux
}

// WriteFile replaces a file for the textfile collector at one stroke.
// It leaves out the process's metrics, which node_exporter has too.
//
// The client's own WriteToTextfile sets the mode by name, and so would follow a link planted by the directory's owner.
func (m *Metrics) WriteFile(path string) error {
	families, err := m.registry.Gather()
	if err != nil {
		return err
	}
	return files.Replace(path, func(file *os.File) error {
		for _, family := range families {
			if _, err := expfmt.MetricFamilyToText(file, family); err != nil {
				return err
			}
		}
		return file.Chmod(0o644)
	})
}
