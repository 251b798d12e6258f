package bus

import "saltlink/probes/config"

// OfMaster locates a master's bus from its config, for listening only.
func OfMaster(master config.MasterConfig) Address {
	if master.IPCMode == "tcp" {
		return Address{Network: "tcp", Pub: loopback(master.TCPPubPort)}
	}
	return MasterAddress(master.SockDir)
}
