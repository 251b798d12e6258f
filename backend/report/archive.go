package report

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"saltlink/backend/link"
	"saltlink/internal/list"
)

const (
	summaryName  = "summary.md"
	documentName = "report.json"
	// maxSize bounds a report, packed and unpacked. maxItems bounds the entries of its lists, since a few bytes
	// of JSON can stand for a large value in memory.
	maxSize    = 128 << 20
	maxItems   = 1 << 20
	maxMinions = 10000
)

var errTooLarge = fmt.Errorf("it is over the limit of a report: %d MB unpacked, %d minions and %d list entries",
	maxSize>>20, maxMinions, maxItems)

// Write looks at the minions and writes their report, a zip archive, to w.
func Write(ctx context.Context, w io.Writer, minions []link.Minion, o Options) error {
	d, err := collect(ctx, minions, o)
	if err == nil && o.Mask {
		d, err = mask(d)
	}
	if err != nil {
		return err
	}
	data, err := json.MarshalIndent(d, "", " ")
	if err != nil {
		return err
	}
	if len(minions) > maxMinions || tooLarge(data) {
		return fmt.Errorf("report on fewer minions at a time: %w", errTooLarge)
	}
	archive := zip.NewWriter(w)
	add := func(name string, content []byte) error {
		part, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: d.Created})
		if err == nil {
			_, err = part.Write(content)
		}
		return err
	}
	return cmp.Or(add(summaryName, summary(d)), add(documentName, data), archive.Close())
}

func read(r io.ReaderAt, size int64) (d document, err error) {
	data, err := unpack(r, size)
	if err != nil {
		return d, err
	}
	if tooLarge(data) {
		return d, errTooLarge
	}
	var head struct {
		Format  int
		Minions []struct{}
	}
	// A later format may give minions another shape, which is no reason to overlook its number.
	if _ = json.Unmarshal(data, &head); head.Format < 1 {
		if bytes.Contains(data[:min(len(data), 100)], []byte(`"format"`)) {
			return d, errors.New("it is damaged or cut short")
		}
		return d, errors.New("it is not a saltlink report; for a minion's log, use saltlink history --log")
	}
	if head.Format > format {
		return d, fmt.Errorf("it has format %d, from a newer saltlink; this one opens up to %d", head.Format, format)
	}
	if len(head.Minions) > maxMinions {
		return d, errTooLarge
	}
	if err := json.Unmarshal(data, &d); err != nil {
		return d, fmt.Errorf("it is damaged: %w", err)
	}
	if len(d.Minions) == 0 {
		return d, errors.New("it holds no minion")
	}
	return d, nil
}

func unpack(r io.ReaderAt, size int64) ([]byte, error) {
	if size > maxSize {
		return nil, errTooLarge
	}
	magic := make([]byte, 2)
	if n, _ := r.ReadAt(magic, 0); string(magic[:n]) != "PK" {
		return io.ReadAll(transform.NewReader(io.NewSectionReader(r, 0, size), unicode.BOMOverride(transform.Nop)))
	}
	archive, err := zip.NewReader(r, size)
	if err != nil {
		return nil, fmt.Errorf("it is damaged or cut short: %w", err)
	}
	// One that was unpacked and packed again may have gained a folder.
	packed, found := list.Find(archive.File, func(f *zip.File) bool { return path.Base(f.Name) == documentName })
	if !found {
		return nil, errors.New("it is not a saltlink report: it has no " + documentName)
	}
	// The reader fails if a file turns out longer than it claims to be.
	if packed.UncompressedSize64 > maxSize {
		return nil, errTooLarge
	}
	file, err := packed.Open()
	if err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	defer file.Close()
	var data bytes.Buffer
	data.Grow(int(packed.UncompressedSize64) + bytes.MinRead)
	if _, err := data.ReadFrom(file); err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	return data.Bytes(), nil
}

func tooLarge(data []byte) bool {
	if len(data) > maxSize {
		return true
	}
	items := 0
	var open []byte
	for i := 0; i < len(data) && items <= maxItems && len(open) <= maxItems; i++ {
		switch c := data[i]; {
		case c == '"':
			i = stringEnd(data, i) - 1
		case c == '[' || c == '{':
			open = append(open, c)
		case len(open) == 0:
		case c == ']' || c == '}':
			open = open[:len(open)-1]
		case c == ',' && open[len(open)-1] == '[':
			items++
		}
	}
	return items > maxItems || len(open) > maxItems
}

func stringEnd(data []byte, start int) int {
	for i := start + 1; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(data)
}
