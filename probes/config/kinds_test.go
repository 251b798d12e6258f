//go:build unix

package config

import (
	"path/filepath"
	"testing"

	"saltlink/probes/daemon"
)

func loadAs(t *testing.T, d daemon.Description, files map[string]string) Config {
	t.Helper()
	overlay := map[string][]byte{}
	for name, text := range files {
		overlay[name] = []byte(text)
	}
	return LoadWith("/nowhere/salt", Installation{SaltVersion: "3007.17", OS: "linux", Daemon: d}, overlay)
}

func TestAProxyHasFilesOfItsOwn(t *testing.T) {
	files := map[string]string{
		"minion": "master: no\n", "proxy": "master: all\nmaster_port: 1\n", "proxy.d/a.conf": "master_port: 2\n",
		"proxy.d/sw1/a.conf": "master: own\nlog_file: /srv/sw1.log\n",
	}
	proxy := func(id string) Link {
		return loadAs(t, daemon.Description{Instance: daemon.Instance{Role: "proxy", ProxyID: id}}, files).Link
	}
	own, other := proxy("sw1"), proxy("sw2")
	equal(t, "its own", []any{own.ID, own.Masters[0].Entry, own.MasterPort, own.SharedLog},
		[]any{"sw1", "own", 2, false})
	equal(t, "another", []any{other.Masters[0].Entry, other.SharedLog}, []any{"all", true})
	equal(t, "paths", []string{other.PIDFile, other.CacheDir, other.SockDir, other.LogFile, other.DefaultInclude[0]},
		[]string{"/var/run/salt/sw2/salt-minion.pid", "/var/cache/salt/proxy/sw2", "/var/run/salt/proxy",
			"/var/log/salt/proxy", "proxy.d/sw2/*.conf"})
}

func TestASyndicHasTheMinionsIDAndTheMastersList(t *testing.T) {
	l := loadAs(t, daemon.Description{Instance: daemon.Instance{Role: "syndic"}}, map[string]string{
		"minion":          "id: site\nmaster: [x, y]\nmaster_type: failover\nmaster_alive_interval: 30\n",
		"master.d/s.conf": "id: no\nsyndic_master: [a, b]\nsyndic_master_port: 14506\n",
	}).Link
	equal(t, "link", []any{l.ID, l.Masters[1].Entry, l.MasterPort, l.MasterType, l.AliveInterval == 0, l.PIDFile},
		[]any{"site", "b", 14506, "str", true, "/var/run/salt-syndic.pid"})
	equal(t, "keys", filepath.Base(l.PKIDir), "minion")
}

func TestTheDaemonsStartAndPackageMoveItsFiles(t *testing.T) {
	c := loadAs(t, daemon.Description{
		Instance: daemon.Instance{MainFile: "/nowhere/web.conf"}, LogFile: "/srv/web.log", LogLevel: "info",
		Dirs: daemon.Dirs{Config: "/etc/bundle", Sockets: "/run/bundle", PIDs: "/run"},
	}, map[string]string{
		"minion": "master: no\n", "/nowhere/web.conf": "master: a\nlog_file: /no\n", "minion.d/id.conf": "id: web\n",
	})
	l := c.Link
	equal(t, "link", []string{l.ID, l.Masters[0].Entry, l.LogFile, l.LogLevel, l.PKIDir, l.SockDir, l.PIDFile},
		[]string{"web", "a", "/srv/web.log", "info", "/etc/bundle/pki/minion", "/run/bundle/minion",
			"/run/salt-minion.pid"})
	equal(t, "source", c.Sources["log_file"][0].String(), "the command line")
}
