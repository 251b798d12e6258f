package link

import "testing"

func TestAdviceIsAimedAtItsMinion(t *testing.T) {
	const advice = "`saltlink check`, `sudo saltlink restart`, `sudo kill -CONT 7`, `salt-key -a x`, `saltlink demo`."
	const rest = ", `salt-key -a x`, `saltlink demo`."
	overSSH := Target{Host: "far", SSH: "ops@[::1]:22"}
	for want, targets := range map[string][]Target{
		advice: {{}},
		"`saltlink check -c '/a b'`, `sudo saltlink restart -c '/a b'`, `sudo kill -CONT 7`" + rest: {
			{ConfigDir: "/a b"},
		},
		"`saltlink -H 'ops@[::1]:22' check`, `saltlink -H 'ops@[::1]:22' --sudo restart`, " +
			"`sudo kill -CONT 7` on far" + rest: {overSSH},
		"`saltlink -H far --sudo check -c /b`, `saltlink -H far --sudo restart -c /b`, " +
			"`sudo kill -CONT 7` on far" + rest: {
			{ConfigDir: "/b"}, {Host: "far", SSH: "far", Sudo: true, ConfigDir: "/b"},
		},
		"`saltlink --via-salt w check`, `sudo saltlink --via-salt w restart`, `sudo kill -CONT 7` on w" + rest: {
			{ConfigDir: "/b"}, {Host: "w", Salt: "--via-salt w"},
		},
		"`saltlink check` on w, `sudo saltlink restart` on w, `sudo kill -CONT 7` on w" + rest: {{Host: "w\x1b[2J"}},
	} {
		snapshot := Snapshot{Findings: []Finding{{Remedy: advice, Evidence: []string{advice}}}}
		plan := Plan{
			Steps: []string{advice}, Refusal: &Refusal{Instead: advice}, Change: &Change{Diff: []string{advice}},
		}
		history, result := History{Findings: snapshot.Findings}, Result{Message: advice}
		for _, target := range append(targets, targets[len(targets)-1]) {
			snapshot, plan = Aim(target, snapshot), Aim(target, plan)
			history, result = Aim(target, history), Aim(target, result)
		}
		for _, got := range []string{
			snapshot.Findings[0].Remedy, history.Findings[0].Remedy, plan.Steps[0], plan.Refusal.Instead,
			result.Message,
		} {
			if got != want {
				t.Errorf("%+v:\n got %s\nwant %s", targets, got, want)
			}
		}
		if snapshot.Findings[0].Evidence[0] != advice || plan.Change.Diff[0] != advice {
			t.Errorf("%+v changed text that is no advice", targets)
		}
	}
}
