package remote

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
)

// platform is a system and a processor, in Go's words.
type platform struct{ os, arch string }

var ownPlatform = platform{runtime.GOOS, runtime.GOARCH}

var goArch = map[string]string{
	"x86_64": "amd64", "aarch64": "arm64", "i386": "386", "i686": "386", "x86": "386",
	"armv6l": "arm", "armv7l": "arm", "armv8l": "arm",
}

func platformOf(system, machine string) platform {
	p := platform{strings.ToLower(system), strings.ToLower(machine)}
	for _, prefix := range []string{"mingw", "msys", "cygwin", "windows"} {
		if strings.HasPrefix(p.os, prefix) {
			p.os = "windows"
		}
	}
	p.arch = cmp.Or(goArch[p.arch], p.arch)
	return p
}

func (p platform) String() string { return p.os + "/" + p.arch }

func (p platform) inDist() string {
	name := filepath.Join("saltlink_"+p.os+"_"+p.arch, "saltlink")
	if p.os == "windows" {
		return name + ".exe"
	}
	return name
}

type build struct {
	// name tells it from other builds in a host's cache. Every connection needs it, so it is made of a quicker sum.
	path, name string
	size       int64
	// sum is its SHA-256 in hex, by which an upload is verified.
	sum func() (string, error)
}

func (s *shared) buildFor(p platform) (build, error) {
	once, _ := s.builds.LoadOrStore(p, sync.OnceValues(func() (build, error) { return findBuild(s.Dist, p) }))
	return once.(func() (build, error))()
}

func findBuild(dist string, p platform) (build, error) {
	own, err := os.Executable()
	if err != nil {
		return build{}, err
	}
	if dist == "" && p != ownPlatform {
		dist = distOf(own)
	}
	var places []string
	if dist != "" {
		places = append(places, filepath.Join(dist, p.inDist()))
	}
	if p == ownPlatform {
		places = append(places, own)
	}
	for _, path := range places {
		if isFile(path) && !strings.ContainsAny(p.os+p.arch, `/\.`) {
			return readBuild(path)
		}
	}
	return build{}, lasting{
		fmt.Errorf("no build for %s is at hand; install saltlink there, or name with --dist a folder that holds %s, "+
			"as `make dist` makes it", p, p.inDist()),
	}
}

// distOf finds the folder of builds for a program that is dist/saltlink_os_arch/saltlink, or bin/saltlink in its source
// tree. What is there will run as root on other hosts, so a directory that everyone can write to does not count.
func distOf(program string) string {
	above := filepath.Dir(filepath.Dir(program))
	switch info, err := os.Stat(above); {
	case err != nil || (runtime.GOOS != "windows" && info.Mode().Perm()&0o002 != 0):
		return ""
	case program == filepath.Join(above, ownPlatform.inDist()):
		return above
	case isFile(filepath.Join(above, "go.mod")):
		return filepath.Join(above, "dist")
	default:
		return ""
	}
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func readBuild(path string) (build, error) {
	quick, size, err := sumFile(os.Open, path, crc32.NewIEEE())
	return build{path, fmt.Sprintf("saltlink-%x-%s", size, quick), size, sync.OnceValues(func() (string, error) {
		sum, _, err := sumFile(os.Open, path, sha256.New())
		return sum, err
	})}, err
}

func sumFile[F fs.File](open func(string) (F, error), path string, summer hash.Hash) (string, int64, error) {
	file, err := open(path)
	if err != nil {
		return "", 0, err
	}
	defer file.Close()
	size, err := io.Copy(summer, file)
	return hex.EncodeToString(summer.Sum(nil)), size, err
}
