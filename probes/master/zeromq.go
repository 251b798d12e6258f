package master

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/go-zeromq/zmq4"
	"github.com/go-zeromq/zmq4/security/null"

	"saltlink/probes/internal/wire"
)

const (
	zmtpStart    = 0xff
	zmtpGreeting = 64
	zmtpLongFlag = 0x02
)

func greetZeroMQ(ctx context.Context, c *conn, e endpoint) (requester, error) {
	if err := awaitZeroMQ(ctx, c, e); err != nil {
		return nil, err
	}
	var z *zmq4.Conn
	in := &boundedFrames{conn: c, unit: zmtpGreeting, budget: maxReply}
	err := in.guard(func() (err error) {
		z, err = zmq4.Open(in, null.Security(), zmq4.Req, nil, false, nil)
		return err
	})
	if err != nil {
		return nil, err
	}
	return func(request wire.Fields) (reply, error) {
		var msg zmq4.Msg
		err := in.guard(func() error {
			err := z.SendMsg(zmq4.NewMsgFrom(nil, wire.Pack(request))) // REQ's empty first frame is ours to send.
			for err == nil && (len(msg.Frames) == 0 || msg.Type == zmq4.CmdMsg) {
				msg, err = z.RecvMsg()
			}
			return err
		})
		if err != nil {
			return reply{}, err
		}
		return parseReply(msg.Frames[len(msg.Frames)-1])
	}, nil
}

// boundedFrames checks each ZMTP frame's header before zmq4 sees it, because zmq4 allocates whatever size is announced.
type boundedFrames struct {
	*conn
	unit   uint64 // bytes left of the greeting or of the current frame
	budget uint64
	err    error // the first error of the connection itself
}

func (b *boundedFrames) Read(p []byte) (n int, err error) {
	if b.unit == 0 && b.err == nil {
		b.err = b.admitFrame()
	}
	if b.err == nil {
		n, b.err = b.conn.Read(p[:min(uint64(len(p)), b.unit)])
		b.unit -= uint64(n)
	}
	return n, b.err
}

func (b *boundedFrames) Write(p []byte) (n int, err error) {
	if b.err == nil {
		n, b.err = b.conn.Write(p)
	}
	return n, b.err
}

func (b *boundedFrames) admitFrame() error {
	header, err := b.in.Peek(2)
	if err != nil {
		return err
	}
	size := uint64(header[1])
	if header[0]&zmtpLongFlag != 0 {
		if header, err = b.in.Peek(9); err != nil {
			return err
		}
		size = binary.BigEndian.Uint64(header[1:])
	}
	if b.unit = size + uint64(len(header)); size > b.budget || b.unit > b.budget {
		return wire.ErrTooLarge
	}
	b.budget -= b.unit
	return nil
}

// guard runs zmq4, which panics on bad metadata. An error that is not the connection's means a peer that broke the
// protocol.
func (b *boundedFrames) guard(step func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%v", r)
		}
		if err != nil && b.err != nil {
			err = b.err
		} else if err != nil {
			err = failed(NotSalt, "not a Salt master's ZeroMQ socket: %.*q", maxRemark, err)
		}
	}()
	return step()
}
