package wire

import (
	"context"
	"crypto"
	_ "crypto/md5"  // These register the hashes that Salt's options can name.
	_ "crypto/sha1" // As above.
	_ "crypto/sha256"
	_ "crypto/sha512"
	"time"

	"github.com/vmihailenco/msgpack/v5"
)

const defaultTimeout = 10 * time.Second

type Fields map[string]any

// Pack encodes fields, which must hold only scalars, bytes, and lists and maps of those.
func Pack(fields Fields) []byte {
	packed, err := msgpack.Marshal(map[string]any(fields))
	if err != nil {
		panic(err) // Only an unsupported type, a mistake in the caller, fails on a buffer.
	}
	return packed
}

func Bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, ok := ctx.Deadline(); ok {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, defaultTimeout)
}

// Since is time.Since, but never zero, which in a result means "not done". Windows' clock can give zero.
func Since(start time.Time) time.Duration { return max(time.Since(start), 1) }

// Hashes holds the values of Salt's hash_type. Empty means its default.
var Hashes = map[string]crypto.Hash{
	"": crypto.SHA256, "md5": crypto.MD5, "sha1": crypto.SHA1, "sha224": crypto.SHA224, "sha256": crypto.SHA256,
	"sha384": crypto.SHA384, "sha512": crypto.SHA512,
}

func Digest(hash crypto.Hash, message []byte) []byte {
	h := hash.New()
	h.Write(message)
	return h.Sum(nil)
}
