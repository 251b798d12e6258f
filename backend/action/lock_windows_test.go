package action

import (
	"errors"
	"strings"
	"testing"

	"saltlink/probes/config"
)

func TestTheLockIsOneMinionsHoweverItsPathIsSpelt(t *testing.T) {
	var minion, same, other config.Config
	minion.Link.PKIDir, other.Link.PKIDir = t.TempDir(), t.TempDir()
	same.Link.PKIDir = strings.ToUpper(strings.ReplaceAll(minion.Link.PKIDir, `\`, "/"))
	try := func(c config.Config) error {
		release, err := lock(c)
		if err == nil {
			release()
		}
		return err
	}
	release, err := lock(minion)
	if err != nil {
		t.Fatal(err)
	}
	if held, free := try(same), try(other); !errors.Is(held, errBusy) || free != nil {
		t.Errorf("the same minion: %v; another: %v", held, free)
	}
	release()
	if err := try(same); err != nil {
		t.Errorf("after the release: %v", err)
	}
}
