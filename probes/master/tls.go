package master

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/netip"
	"path/filepath"

	"saltlink/probes/internal/host"
)

const maxAuthorities = 4 << 20

var errPlain = failed(OtherTransport, "the minion has the option ssl, and the master does not speak TLS")

// secure makes the TLS handshake with no certificate of its own. Unless told to insist, it hangs up when the master
// asks for one: that shows a running loop, and unlike a failed handshake it leaves nothing in the master's log.
func (c *conn) secure(ctx context.Context, t Target, at netip.Addr, insist bool, res *Result) error {
	raw := c.Conn
	client := tls.Client(raw, &tls.Config{
		// Only public data is sent. A certificate that the minion would refuse is reported, and stops no probe.
		InsecureSkipVerify: true, //nolint:gosec // See above.
		VerifyConnection: func(state tls.ConnectionState) error {
			if err := verify(t, at, state.PeerCertificates); err != nil {
				res.Unverified = err.Error()
			}
			return nil
		},
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			if res.WantsCertificate = true; !insist {
				return nil, errors.Join(errTLS, raw.Close())
			}
			return new(tls.Certificate), nil
		},
	})
	err := client.HandshakeContext(ctx)
	if _, plain := errors.AsType[tls.RecordHeaderError](err); plain {
		return errPlain
	}
	c.Conn, c.in = client, bufio.NewReader(client)
	return err
}

// verify holds the certificate against the master's address, by which Salt connects, and not against its name.
func verify(t Target, at netip.Addr, chain []*x509.Certificate) error {
	if t.AnyCertificate {
		return nil
	}
	options := x509.VerifyOptions{DNSName: at.WithZone("").String(), Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if t.Authorities != "" {
		options.Roots = x509.NewCertPool()
	}
	for _, file := range filepath.SplitList(t.Authorities) {
		text, err := host.ReadStart(file, maxAuthorities)
		if err != nil {
			return err
		}
		options.Roots.AppendCertsFromPEM(text)
	}
	_, err := chain[0].Verify(options)
	return err
}
