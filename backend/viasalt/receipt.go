package viasalt

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"saltlink/backend/internal/files"
	"saltlink/backend/link"
)

// receiptLife is far longer than an order is valid. The history keeps the outcome for good.
const receiptLife = 24 * time.Hour

var validToken = regexp.MustCompile(`^[A-Z2-7]{16,64}$`)

// receipt is the file that shows an order to have been taken. It is empty until the outcome is known.
type receipt string

func receiptOf(stateDir, token string) (receipt, error) {
	if !validToken.MatchString(token) {
		return "", errors.New("the action's token is malformed")
	}
	dir, err := files.Private(stateDir, "jobs")
	return receipt(filepath.Join(dir, token)), err
}

// claim fails with fs.ErrExist for all but the first to try. It also clears old receipts away.
func (r receipt) claim() error {
	dir := filepath.Dir(string(r))
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > receiptLife {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	file, err := os.OpenFile(string(r), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

func (r receipt) write(result link.Result) error {
	return files.Replace(string(r), func(file *os.File) error { return json.NewEncoder(file).Encode(result) })
}

// read returns nil while the action runs.
func (r receipt) read() (*link.Result, error) {
	data, err := os.ReadFile(string(r))
	if err != nil || len(data) == 0 {
		return nil, err
	}
	result := new(link.Result)
	return result, json.Unmarshal(data, result)
}
