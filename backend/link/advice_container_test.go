package link

import "testing"

func TestAdviceNamesTheContainerOnceAndBeforeItsHost(t *testing.T) {
	inside := Target{ConfigDir: "/srv", Name: "/proc/7/root/srv/minion", Container: 7}
	far := Target{Host: "web", SSH: "web"}
	result := Result{Message: "`saltlink restart`, or `sudo salt-call x`."}
	result = Aim(far, Aim(far, Aim(inside, Aim(inside, result))))
	const want = "`saltlink -H web restart -c /proc/7/root/srv/minion`, or " +
		"`salt-call x -c /srv` in the container of pid 7 on web."
	if result.Message != want {
		t.Errorf("got %s", result.Message)
	}
}
