package config

import (
	"slices"
	"strings"
	"time"
)

// Link holds the link options as the daemon acts on them: Python's idea of
// true, this release's defaults, and paths under root_dir.
type Link struct {
	// ID is empty when only running Salt could tell it.
	ID      string   `json:"id"`
	Masters []Master `json:"masters"`
	// Ignore holds the codes of saltlink_ignore, which is saltlink's own option. Salt passes over it.
	Ignore []string `json:"saltlink_ignore,omitempty"`
	// MasterType is str, failover, distributed, func or disable.
	MasterType  string `json:"master_type"`
	Transport   string `json:"transport"`
	MasterPort  int    `json:"master_port"`
	PublishPort int    `json:"publish_port"`

	AliveInterval    time.Duration `json:"alive_interval"`
	FailbackInterval time.Duration `json:"failback_interval"`
	Failback         bool          `json:"failback"`
	RandomMaster     bool          `json:"random_master"`
	// MasterTries is nil when it is unset and the release is unknown. -1 means for ever.
	MasterTries *int `json:"master_tries"`
	// IPv6 is nil when the option is unset.
	IPv6           *bool         `json:"ipv6"`
	AuthTimeout    time.Duration `json:"auth_timeout"`
	AcceptanceWait time.Duration `json:"acceptance_wait"`
	Keepalive      Keepalive     `json:"keepalive"`

	IPCMode     string `json:"ipc_mode"`
	TCPPubPort  int    `json:"tcp_pub_port"`
	TCPPullPort int    `json:"tcp_pull_port"`
	HashType    string `json:"hash_type"`

	SockDir  string `json:"sock_dir"`
	PKIDir   string `json:"pki_dir"`
	CacheDir string `json:"cache_dir"`
	PIDFile  string `json:"pid_file"`
	// LogFile may be a URL, such as udp://loghost:514.
	LogFile string `json:"log_file"`
	// SharedLog tells that other proxies write to it too. Only the lines of the process LogWriter are then its own.
	SharedLog bool `json:"shared_log,omitempty"`
	LogWriter int  `json:"log_writer,omitempty"`
	// LogLevel, LogFormat and LogDateFormat are the log file's, not the console's.
	LogLevel         string   `json:"log_level"`
	LogFormat        string   `json:"log_format"`
	LogDateFormat    string   `json:"log_date_format"`
	ModuleDirs       []string `json:"module_dirs"`
	ExtensionModules string   `json:"extension_modules"`
	// DefaultInclude holds the patterns of the drop-ins.
	DefaultInclude []string `json:"default_include"`

	MasterFinger        string       `json:"master_finger"`
	VerifyMasterSign    bool         `json:"verify_master_sign"`
	AlwaysVerifySign    bool         `json:"always_verify_sign"`
	MasterSignKeyName   string       `json:"master_sign_key_name"`
	OpenMode            bool         `json:"open_mode"`
	AutosignGrains      bool         `json:"autosign_grains"`
	EncryptionAlgorithm string       `json:"encryption_algorithm"`
	SigningAlgorithm    string       `json:"signing_algorithm"`
	TLS                 bool         `json:"tls"`
	Certificates        Certificates `json:"certificates,omitzero"`

	// Masterless tells that file_client is local, so that the daemon looks no master up.
	Masterless bool `json:"masterless,omitempty"`

	SourceInterface string `json:"source_interface,omitempty"`
	SourceAddress   string `json:"source_address"`
	User            string `json:"user"`

	// MineInterval is 0 where the mine is off. MineFunctions tells that the config, not only the pillar, fills it.
	MineInterval  time.Duration `json:"mine_interval,omitempty"`
	MineFunctions bool          `json:"mine_functions,omitempty"`
}

// Certificates is how the minion verifies a master over TLS.
type Certificates struct {
	// Authorities are files. Demand is the value of cert_reqs, such as CERT_NONE.
	Authorities []string `json:"authorities,omitempty"`
	Demand      string   `json:"demand,omitempty"`
}

// LogsFailovers tells whether the log file's level is info or lower, at which losses and connections are logged.
func (l Link) LogsFailovers() bool {
	return slices.Contains([]string{"info", "profile", "debug", "trace", "garbage", "all"}, strings.ToLower(l.LogLevel))
}

// Master is one entry of the master option.
type Master struct {
	// Entry is the text as configured, and Host the same without port and brackets.
	Entry string `json:"entry"`
	Host  string `json:"host"`
	// Port is the request port, or 0 when the entry has none.
	Port int `json:"port"`
	// Invalid says why Salt cannot use the entry, and is empty when it can.
	Invalid string `json:"invalid"`
}

// Keepalive is the TCP keepalive of the link. A zero field leaves the choice to the system.
type Keepalive struct {
	On       bool          `json:"on"`
	Idle     time.Duration `json:"idle"`
	Count    int           `json:"count"`
	Interval time.Duration `json:"interval"`
}
