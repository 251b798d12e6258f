package config

import (
	"maps"
	"slices"

	"saltlink/internal/list"
	"saltlink/probes/daemon"
	"saltlink/probes/release"
)

// An option is a key whose value may leave this package.
type option struct {
	name string
	// preset is the default. Null stands for none, and for those that defaults fills in.
	preset Value
	// want is the kind that Salt expects, with Float for any number. Null stands for several.
	want Kind
}

var options = []option{
	{"id", text(""), String},
	{"master", text("salt"), Null},
	{"master_type", text("str"), String},
	{"transport", text("zeromq"), String},
	{"master_port", integer(4506), Int},
	{"publish_port", Value{}, Int},
	{"master_alive_interval", integer(0), Float},
	{"master_failback", boolean(false), Bool},
	{"master_failback_interval", integer(0), Float},
	{"random_master", boolean(false), Bool},
	{"master_shuffle", boolean(false), Bool},
	{"master_tries", Value{}, Int},
	{"retry_dns", integer(30), Float},
	{"ipv6", Value{}, Bool},
	{"auth_timeout", integer(5), Float},
	{"auth_tries", integer(7), Int},
	{"acceptance_wait_time", integer(10), Float},
	{"rejected_retry", boolean(false), Bool},
	{"ping_interval", integer(0), Float},
	{"tcp_keepalive", boolean(true), Bool},
	{"tcp_keepalive_idle", integer(300), Int},
	{"tcp_keepalive_cnt", integer(-1), Int},
	{"tcp_keepalive_intvl", integer(-1), Int},
	{"source_address", text(""), String},
	{"source_interface_name", text(""), String},
	{"master_finger", text(""), String},
	{"verify_master_pubkey_sign", boolean(false), Bool},
	{"always_verify_signature", boolean(false), Bool},
	{"master_sign_key_name", text("master_sign"), String},
	{"open_mode", boolean(false), Bool},
	{"encryption_algorithm", text("OAEP-SHA1"), String},
	{"signing_algorithm", text("PKCS1v15-SHA1"), String},
	{"file_client", text("remote"), String},
	{"use_master_when_local", boolean(false), Bool},
	{"ipc_mode", text("ipc"), String},
	{"tcp_pub_port", integer(4510), Int},
	{"tcp_pull_port", integer(4511), Int},
	{"hash_type", text("sha256"), String},
	{"user", text("root"), String},
	{"root_dir", Value{}, String},
	{"sock_dir", Value{}, String},
	{"pki_dir", Value{}, String},
	{"cachedir", Value{}, String},
	{"pidfile", Value{}, String},
	{"extension_modules", Value{}, String},
	{"module_dirs", Value{Kind: List}, List},
	{"log_file", Value{}, String},
	{"log_level", text("warning"), String},
	{"log_level_logfile", Value{}, String},
}

// helperOptions are read to work out others. Their own values stay inside.
var helperOptions = []string{
	"include", "default_include", "append_minionid_config_dirs", "append_domain", "id_function", "log_dir",
	"log_fmt_logfile", "log_datefmt_logfile", "log_fmt_console", "log_datefmt_console", "log_datefmt",
}

// Options names the link options, the most telling first.
func Options() []string { return list.Map(options, func(o option) string { return o.name }) }

// Expected tells the kind of value that Salt expects for a link option: Float for any number, Null for several kinds.
func Expected(name string) Kind {
	if i := optionIndex(name); i >= 0 {
		return options[i].want
	}
	return Null
}

func optionIndex(name string) int {
	return slices.IndexFunc(options, func(o option) bool { return o.name == name })
}

func isOption(name string) bool { return optionIndex(name) >= 0 }

func isRead(name string) bool { return isOption(name) || slices.Contains(helperOptions, name) }

func defaults(kind daemon.Kind, in Installation) map[string]Value {
	values := map[string]Value{
		"minion_id_caching": boolean(true), "mine_enabled": boolean(true), "mine_interval": integer(60),
		"log_fmt_logfile": text(
			"%(asctime)s,%(msecs)03d [%(name)-17s:%(lineno)-4d][%(levelname)-8s][%(process)d] %(message)s"),
		"log_fmt_console":     text("[%(levelname)-8s] %(message)s"),
		"log_datefmt_logfile": text("%Y-%m-%d %H:%M:%S"),
		"log_datefmt":         text("%H:%M:%S"),
	}
	for _, o := range options {
		values[o.name] = o.preset
	}
	maps.Copy(values, defaultPaths(kind, in.Daemon.Dirs))
	tries, _ := in.defaultTries()
	values["master_tries"] = integer(tries)
	switch kind {
	case daemon.Master:
		values["interface"], values["ret_port"] = text("0.0.0.0"), integer(4506)
		values["publish_port"], values["tcp_master_pub_port"] = integer(4505), integer(4512)
	case daemon.Proxy:
		values["append_minionid_config_dirs"] = Value{Kind: List, Items: []Value{
			text("cachedir"), text("pidfile"), text("default_include"), text("extension_modules"),
		}}
	}
	if in.OS == "windows" {
		values["ipc_mode"], values["user"] = text("tcp"), text("SYSTEM")
	}
	return values
}

func (in Installation) has(trait release.Traits) bool {
	return release.Of(in.SaltVersion, "").Has(trait)
}

// defaultTries gives the newest release's master_tries when the release does not settle it.
func (in Installation) defaultTries() (tries int, known bool) {
	switch {
	case in.Daemon.Kind() == daemon.Proxy:
		return 1, true
	case in.OS == "windows":
		return -1, true
	case in.OS == "darwin", in.has(release.TriesOnce):
		return 1, true
	}
	return -1, in.has(release.TriesForEver)
}
