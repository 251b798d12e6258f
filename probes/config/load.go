package config

import (
	"cmp"
	"runtime"
	"slices"
	"strings"

	"saltlink/internal/list"
	"saltlink/probes/daemon"
	"saltlink/probes/release"
)

// ScheduleFile is the drop-in that the minion itself rewrites.
const ScheduleFile = "_schedule.conf"

// Load reads the minion config in dir.
func Load(dir string, in Installation) Config { return LoadWith(dir, in, nil) }

// LoadWith reads the config as if the files in overlay had that content, or were gone where it is nil.
// Their paths are absolute, or relative to dir.
func LoadWith(dir string, in Installation, overlay map[string][]byte) Config {
	in.OS = cmp.Or(in.OS, runtime.GOOS)
	r := resolve(newLoader(dir, overlay), in.Daemon.Kind(), in)
	r.checkChoice("master_type", "str", "failover", "distributed", "func", "disable")
	if !in.has(release.LacksAlgorithms) {
		r.checkChoice("encryption_algorithm", "OAEP-SHA1", "OAEP-SHA224")
		r.checkChoice("signing_algorithm", "PKCS1v15-SHA1", "PKCS1v15-SHA224")
	}
	r.config.Daemon = in.Daemon
	r.applyCommandLine()
	r.publish()
	r.config.Link = r.link(in)
	return r.config
}

// commandLine stands for the file of an option that the daemon was given as an argument.
const commandLine = "the command line"

func (r *resolver) applyCommandLine() {
	given := r.config.Daemon
	for name, value := range map[string]string{
		"log_file": given.LogFile, "log_level": given.LogLevel, "log_level_logfile": given.LogFileLevel,
		"pidfile": given.PIDFile,
	} {
		if value != "" {
			r.values[name], r.config.Sources[name] = text(value), []Source{{File: commandLine}}
		}
	}
}

// certificates reads how the minion verifies a master over TLS.
func (r *resolver) certificates() (c Certificates) {
	ssl := r.values["ssl"]
	for i, key := range ssl.Keys {
		switch value := ssl.Items[i]; key {
		case "cert_reqs":
			c.Demand = value.Text
		case "ca_certs", "verify_locations":
			c.Authorities = append(c.Authorities, value.texts()...)
		}
	}
	return c
}

func (r *resolver) publish() {
	r.config.Values = map[string]Value{}
	byFile := map[string][]string{}
	for _, o := range options {
		r.values[o.name] = r.values[o.name].withoutSecrets()
		r.config.Values[o.name] = r.values[o.name]
		for _, source := range r.config.Sources[o.name] {
			byFile[source.File] = append(byFile[source.File], o.name)
		}
	}
	if _, ok := r.set["publish_port"]; !ok {
		delete(r.config.Values, "publish_port")
	}
	for i, file := range r.config.Files {
		r.config.Files[i].LinkOptions = slices.Compact(byFile[file.Path])
	}
	if r.text("master_type") == "func" && !r.isUnknown("master") {
		r.config.Unknown = append(r.config.Unknown, "master")
	}
}

func (r *resolver) link(in Installation) Link {
	l := Link{
		ID: r.text("id"), MasterType: r.text("master_type"), Transport: r.text("transport"),
		MasterPort: r.port("master_port"), PublishPort: cmp.Or(r.port("publish_port"), 4505),

		AliveInterval:    r.seconds("master_alive_interval"),
		FailbackInterval: r.seconds("master_failback_interval"),
		Failback:         r.truthy("master_failback"), RandomMaster: r.truthy("random_master"),
		AuthTimeout:    r.seconds("auth_timeout"),
		AcceptanceWait: r.seconds("acceptance_wait_time"),
		Keepalive: Keepalive{
			On: r.truthy("tcp_keepalive"), Idle: r.seconds("tcp_keepalive_idle"),
			Count: max(int(r.number("tcp_keepalive_cnt")), 0), Interval: r.seconds("tcp_keepalive_intvl"),
		},

		IPCMode: r.text("ipc_mode"), TCPPubPort: r.port("tcp_pub_port"), TCPPullPort: r.port("tcp_pull_port"),
		HashType: r.text("hash_type"),

		SockDir: r.text("sock_dir"), PKIDir: r.text("pki_dir"), CacheDir: r.text("cachedir"),
		PIDFile: r.text("pidfile"), LogFile: r.text("log_file"),
		LogLevel:      cmp.Or(r.text("log_level_logfile"), r.text("log_level"), "warning"),
		LogFormat:     cmp.Or(r.text("log_fmt_logfile"), r.text("log_fmt_console")),
		LogDateFormat: cmp.Or(r.text("log_datefmt_logfile"), r.text("log_datefmt_console"), r.text("log_datefmt")),
		ModuleDirs:    r.values["module_dirs"].texts(), ExtensionModules: r.text("extension_modules"),
		DefaultInclude: r.dropIns,

		MasterFinger: r.text("master_finger"), VerifyMasterSign: r.truthy("verify_master_pubkey_sign"),
		AlwaysVerifySign: r.truthy("always_verify_signature"), MasterSignKeyName: r.text("master_sign_key_name"),
		OpenMode: r.truthy("open_mode"), AutosignGrains: r.truthy("autosign_grains"),
		EncryptionAlgorithm: r.text("encryption_algorithm"), SigningAlgorithm: r.text("signing_algorithm"),
		TLS: r.values["ssl"].Kind == Map || r.isTrue("ssl"), Certificates: r.certificates(),

		Masterless: r.text("file_client") == "local" && !r.truthy("use_master_when_local") &&
			r.kind != daemon.Syndic,
		SourceInterface: r.text("source_interface_name"),
		SourceAddress:   r.text("source_address"), User: r.text("user"), MineFunctions: r.truthy("mine_functions"),
	}
	l.SharedLog = r.sharesLog()
	for _, codes := range r.values["saltlink_ignore"].texts() {
		l.Ignore = append(l.Ignore, strings.Fields(strings.ReplaceAll(codes, ",", " "))...)
	}
	if r.truthy("mine_enabled") {
		l.MineInterval = 60 * r.seconds("mine_interval")
	}
	if entries := r.values["master"].asList(); len(entries) > 0 && !r.isUnknown("master") {
		l.Masters = list.Map(entries, parseEntry)
	}
	if l.LogFile == "" && !r.isUnknown("log_file") {
		l.LogFile = defaults(r.kind, in)["log_file"].Text
	}
	_, known := in.defaultTries()
	if r.values["master_tries"].Kind != Null && (known || r.config.Sources["master_tries"] != nil) {
		l.MasterTries = new(int(r.number("master_tries")))
	}
	if r.values["ipv6"].Kind != Null {
		l.IPv6 = new(r.truthy("ipv6"))
	}
	// The daemon makes these changes when it first picks a master from a list.
	if r.values["master"].Kind == List && (l.MasterType == "failover" || l.MasterType == "distributed") {
		l.RandomMaster = l.RandomMaster || r.truthy("master_shuffle")
		if l.Failback {
			l.FailbackInterval = cmp.Or(l.FailbackInterval, l.AliveInterval)
		}
	}
	return l
}
