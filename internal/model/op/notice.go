package op

import "fmt"

// Acknowledge deletes a notice from the interruption queue. It is done if the notice is no longer held.
type Acknowledge struct{ Notice string }

func (Acknowledge) OnCloud()         {}
func (o Acknowledge) Target() string { return "notice/" + o.Notice }
func (o Acknowledge) String() string { return "acknowledge notice " + o.Notice }

// CompleteHook lets a terminating instance go on. It is done if the hook no longer holds it.
type CompleteHook struct{ Group, Instance, Hook string }

func (CompleteHook) OnCloud()         {}
func (o CompleteHook) Target() string { return "hook/" + o.Instance + "/" + o.Hook }
func (o CompleteHook) String() string {
	return fmt.Sprintf("complete lifecycle hook %s of instance %s", o.Hook, o.Instance)
}

// ExtendHook restarts the timeout of a hook that holds a terminating instance. It is done if the hook no longer holds it.
type ExtendHook struct{ Group, Instance, Hook string }

func (ExtendHook) OnCloud()         {}
func (o ExtendHook) Target() string { return "heartbeat/" + o.Instance + "/" + o.Hook }
func (o ExtendHook) String() string {
	return fmt.Sprintf("send a heartbeat for lifecycle hook %s of instance %s", o.Hook, o.Instance)
}
