package saltlog

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestSaltCanWriteAndRotateALogThatIsBeingRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "minion")
	writer, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	reader, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	_, err = writer.WriteString("before")
	if err := errors.Join(err, writer.Close(), os.Rename(path, path+".1"),
		os.WriteFile(path, []byte("after"), 0o600)); err != nil {
		t.Fatal(err)
	}
	if text, err := io.ReadAll(reader); string(text) != "before" {
		t.Errorf("read %q, error %v", text, err)
	}
}
