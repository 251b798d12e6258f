package master

import (
	"strconv"

	"saltlink/probes/internal/wire"
)

// reply is what is kept of a master's answer to a ping or a sign-in.
type reply struct {
	cmd    string
	remark string // a bare string or an error, in place of an answer
	load   []byte // the signed part of a sign-in's answer
	sig    []byte
}

// verdict is the signed part of a sign-in's answer. The encrypted session keys in it are skipped.
type verdict struct {
	ret         wire.Value
	nonce       string
	pubKey      string
	pubSig      *string
	publishPort int
}

func readReply(r *wire.Reader) (out reply) {
	whole := r.Either(maxRemark, func(key string) {
		switch key {
		case "cmd":
			out.cmd = r.Text(maxRemark)
		case "error":
			out.remark = r.Text(maxRemark)
		case "sig":
			out.sig = []byte(r.Text(maxReply))
		case "load":
			out.load = []byte(r.Either(maxReply, func(key string) { out.readUnsigned(r, key) }).Text)
		}
	})
	if whole.Kind == wire.Text {
		out.remark = whole.Text
	}
	return out
}

func (out *reply) readUnsigned(r *wire.Reader, key string) {
	switch key {
	case "ret":
		out.remark += r.Text(maxRemark)
	case "cluster_retry":
		out.remark += "its cluster is not ready"
	}
}

func parseReply(b []byte) (reply, error) {
	r := wire.FromBytes(b)
	out := readReply(r)
	if r.Err() != nil {
		return out, wire.ErrMalformed
	}
	return out, nil
}

func parseVerdict(load []byte) (v verdict, ok bool) {
	r := wire.FromBytes(load)
	ok = r.Map(func(key string) {
		switch key {
		case "ret":
			v.ret = r.Value(maxRemark)
		case "nonce":
			v.nonce = r.Text(maxRemark)
		case "pub_key":
			v.pubKey = r.Text(maxReply)
		case "pub_sig":
			v.pubSig = new(r.Text(maxReply))
		case "publish_port":
			v.publishPort = port(r.Value(maxRemark))
		}
	})
	return v, ok
}

// port also takes digits in a string: Salt passes on a quoted publish_port as it is.
func port(v wire.Value) int {
	if n, err := strconv.Atoi(v.Text); err == nil {
		v.Number = float64(n)
	}
	if v.Number < 1 || v.Number > 65535 {
		return 0
	}
	return int(v.Number)
}
