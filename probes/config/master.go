package config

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
}
