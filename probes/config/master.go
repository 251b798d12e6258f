package config

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"saltlink/probes/daemon"
)

// MasterConfig holds the few options of a Salt master that a view from it needs.
type MasterConfig struct {
	Dir     string   `json:"dir"`
	Found   bool     `json:"found"`
	Denied  bool     `json:"denied"`
	Problem *Problem `json:"problem"`
	// ID is empty when only running Salt could tell it.
	ID          string `json:"id"`
	Interface   string `json:"interface"`
	RetPort     int    `json:"ret_port"`
	PublishPort int    `json:"publish_port"`
	Transport   string `json:"transport"`
	PKIDir      string `json:"pki_dir"`
	SockDir     string `json:"sock_dir"`
	CacheDir    string `json:"cache_dir"`
	PIDFile     string `json:"pid_file"`
	IPCMode     string `json:"ipc_mode"`
	// TCPPubPort is the event bus's port with ipc_mode tcp.
	TCPPubPort int    `json:"tcp_pub_port"`
	HashType   string `json:"hash_type"`

	LogFile       string `json:"log_file,omitempty"`
	LogFormat     string `json:"log_format,omitempty"`
	LogDateFormat string `json:"log_date_format,omitempty"`
	ClusterID     string `json:"cluster_id,omitempty"`
	TLS           bool   `json:"tls,omitempty"`
	// SignsKey is master_sign_pubkey, and OrderMasters tells that syndics are below it.
	SignsKey     bool `json:"signs_key,omitempty"`
	OrderMasters bool `json:"order_masters,omitempty"`
}

// LoadMaster reads the master config in dir.
func LoadMaster(dir string) MasterConfig {
	l := newLoader(dir, nil)
	// A master starts in spite of a drop-in that it cannot parse.
	l.lenient = true
	r := resolve(l, daemon.Master, Installation{OS: runtime.GOOS})
	return MasterConfig{
		Dir: r.config.Dir, Denied: r.config.Denied, Problem: cmp.Or(r.config.Problem, r.config.Limit),
		Found: slices.ContainsFunc(r.config.Files, func(f File) bool { return filepath.Base(f.Path) != idFile }),
		ID:    r.text("id"), Interface: r.text("interface"), Transport: r.text("transport"),
		RetPort: r.port("ret_port"), PublishPort: r.port("publish_port"),
		PKIDir: r.text("pki_dir"), SockDir: r.text("sock_dir"), CacheDir: r.text("cachedir"),
		PIDFile: r.text("pidfile"),
		IPCMode: r.text("ipc_mode"), TCPPubPort: r.port("tcp_master_pub_port"), HashType: r.text("hash_type"),
		LogFile: r.text("log_file"), LogFormat: r.text("log_fmt_logfile"), LogDateFormat: r.text("log_datefmt_logfile"),
		ClusterID: r.text("cluster_id"), TLS: r.truthy("ssl"),
		SignsKey: r.truthy("master_sign_pubkey"), OrderMasters: r.truthy("order_masters"),
	}
}

// MasterDir returns the directory that is given; else, as Salt's own commands do, the one in SALT_CONFIG_DIR;
// else the platform's.
func MasterDir(given string) string {
	return cmp.Or(given, os.Getenv("SALT_CONFIG_DIR"), DefaultDirs()[0])
}
