package master

import (
	"crypto/tls"
	"encoding/pem"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
)

func TestTLSIsTriedAsFarAsItNeedsNoPrivateKey(t *testing.T) {
	web := httptest.NewTLSServer(nil) // for its certificate, which names 127.0.0.1
	web.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw}),
		0o600); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		asks        tls.ClientAuthType
		authorities string
		depth       Depth
		key         KeyState
		trust       Trust
	}{
		"trusted":                {tls.NoClientCert, authority, Ping, KeyAccepted, Trusted},
		"an unknown authority":   {tls.NoClientCert, "", Ping, KeyAccepted, TrustUnknown},
		"asks for a certificate": {tls.RequestClientCert, authority, Greeting, KeyAccepted, TrustUnknown},
		"demands one":            {tls.RequireAnyClientCert, authority, Greeting, KeyUnknown, TrustUnknown},
	} {
		target := serve(t, func(conn net.Conn) {
			serveTCP(tls.Server(conn, &tls.Config{Certificates: web.TLS.Certificates, ClientAuth: c.asks}),
				func(r request) any {
					if r.Load["cmd"] == "ping" {
						return pong(r)
					}
					return accepts(usual)(r)
				})
		})
		target.Transport, target.TLS, target.Authorities = TCP, true, c.authorities
		if r := Probe(within(t, patience), target, Ping); !r.Answered || r.Depth != c.depth {
			t.Errorf("%s: %+v", name, r)
		}
		id := withKeys(t, Identity{SaltVersion: "3008.6"}, own.text, usual.text)
		if r := Rehearse(within(t, patience), target, id); r.Key != c.key || r.Trust != c.trust {
			t.Errorf("%s: %+v", name, r)
		}
	}
}

func TestDetectTakesTheMastersTransport(t *testing.T) {
	for _, transport := range transports {
		target := mockMaster(t, transport, pong)
		target.Transport = Detect
		if r := Probe(within(t, patience), target, Ping); !r.Answered {
			t.Errorf("%s: %+v", transport, r)
		}
	}
}
