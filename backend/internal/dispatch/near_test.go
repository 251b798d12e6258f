package dispatch

import (
	"testing"

	"saltlink/backend/link"
)

func TestOnlyAFixMayComeBackAsAnotherAction(t *testing.T) {
	answer := Answer{Plan: &link.Plan{Request: link.Request{Action: link.Reconnect}}}
	for request, taken := range map[link.Request]bool{
		{Action: link.Fix, Code: link.CodeStaleAddress}: true,
		{Action: link.Failover}:                         false,
	} {
		if plan, err := (Host{}).Plan(request, answer, nil); (err == nil) != taken ||
			taken && plan.Request.Action != link.Reconnect {
			t.Errorf("%v gives %v, %v", request, plan.Request, err)
		}
	}
}
