package remote

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
)

// platform is a system and a processor, in Go's words.
type platform struct{ os, arch string }

var ownPlatform = platform{runtime.GOOS, runtime.GOARCH}

// platformOf reads the words of uname, or of Windows.
func platformOf(system, machine string) platform {
	p := platform{strings.ToLower(system), strings.ToLower(machine)}
	for _, prefix := range []string{"mingw", "msys", "cygwin", "windows"} {
		if strings.HasPrefix(p.os, prefix) {
			p.os = "windows"
		}
	}
	switch p.arch {
	case "x86_64":
		p.arch = "amd64"
	case "aarch64":
		p.arch = "arm64"
	case "i386", "i686", "x86":
		p.arch = "386"
	case "armv6l", "armv7l", "armv8l":
		p.arch = "arm"
	}
	return p
}

func (p platform) String() string { return p.os + "/" + p.arch }

// inDist is where `make dist` puts the platform's build.
func (p platform) inDist() string {
	name := filepath.Join("saltlink_"+p.os+"_"+p.arch, "saltlink")
	if p.os == "windows" {
		return name + ".exe"
	}
	return name
}

// build is a saltlink to upload.
type build struct {
	path string
	size int64
	// sum is its SHA-256, in hex.
	sum string
}

// name is the build's in a host's cache.
func (b build) name() string { return "saltlink-" + b.sum[:16] }

// builds finds and sums each platform's build once.
type builds struct {
	dist  string
	found sync.Map // of platform to func() (build, error)
}

func (b *builds) of(p platform) (build, error) {
	once, _ := b.found.LoadOrStore(p, sync.OnceValues(func() (build, error) { return b.find(p) }))
	return once.(func() (build, error))()
}

func (b *builds) find(p platform) (build, error) {
	own, err := os.Executable()
	if err != nil {
		return build{}, err
	}
	// This program may itself be dist/saltlink_os_arch/saltlink or bin/saltlink. The working directory is not trusted.
	above := filepath.Dir(filepath.Dir(own))
	places := []string{filepath.Join(above, p.inDist()), filepath.Join(above, "dist", p.inDist())}
	switch {
	case p == ownPlatform && b.dist == "":
		places = []string{own}
	case p == ownPlatform:
		places = []string{filepath.Join(b.dist, p.inDist()), own}
	case b.dist != "":
		places = []string{filepath.Join(b.dist, p.inDist())}
	case filepath.Dir(own) != filepath.Join(above, filepath.Dir(ownPlatform.inDist())) && !isFile(filepath.Join(above, "go.mod")):
		places = nil
	}
	for _, path := range places {
		if isFile(path) && !strings.ContainsAny(p.os+p.arch, `/\.`) {
			return sumFile(path)
		}
	}
	return build{}, lasting{fmt.Errorf("no build for %s is at hand; install saltlink there, or name with --dist a folder that holds %s, as `make dist` makes it", p, p.inDist())}
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func sumFile(path string) (build, error) {
	file, err := os.Open(path)
	if err != nil {
		return build{}, err
	}
	defer file.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	return build{path, size, hex.EncodeToString(hash.Sum(nil))}, err
}
