package aws

import (
	"encoding/json"
	"regexp"
	"slices"

	"github.com/nodetide/nodetide/internal/model/world"
)

// message is an EventBridge event or, with the fields of hookAction, a hook's own notification.
type message struct {
	hookAction
	// Envelope and Wrapped are set by SNS, unless its subscription has raw delivery.
	Envelope  string   `json:"Type"`
	Wrapped   string   `json:"Message"`
	Source    string   `json:"source"`
	Type      string   `json:"detail-type"`
	Resources []string `json:"resources"`
	Detail    struct {
		hookAction
		healthEvent
		Instance string `json:"instance-id"`
	} `json:"detail"`
}

type hookAction struct {
	HeldInstance string `json:"EC2InstanceId"`
	Hook         string `json:"LifecycleHookName"`
	Transition   string `json:"LifecycleTransition"`
}

type healthEvent struct {
	Service  string `json:"service"`
	Category string `json:"eventTypeCategory"`
	Status   string `json:"statusCode"`
	Entities []struct {
		Value string `json:"entityValue"`
	} `json:"affectedEntities"`
}

var instanceID = regexp.MustCompile(`^i-[0-9a-f]+$`)

// noticeOf takes whatever foretells the end of no instance for noise.
func noticeOf(body string) world.Notice {
	var m message
	if json.Unmarshal([]byte(body), &m) != nil {
		return world.Notice{Kind: world.Noise}
	}
	if m.Envelope == "Notification" {
		return noticeOf(m.Wrapped)
	}
	notice := m.notice()
	notice.Instances = sortedSet(slices.DeleteFunc(notice.Instances, func(id string) bool { return !instanceID.MatchString(id) }))
	if len(notice.Instances) == 0 || notice.Kind == world.TerminationHook && notice.Hook == "" {
		return world.Notice{Kind: world.Noise}
	}
	return notice
}

func (m message) notice() world.Notice {
	switch detail := m.Detail; {
	case m.Source == "aws.ec2" && m.Type == "EC2 Spot Instance Interruption Warning":
		return world.Notice{Kind: world.SpotInterruption, Instances: []string{detail.Instance}}
	case m.Source == "aws.ec2" && m.Type == "EC2 Instance Rebalance Recommendation":
		return world.Notice{Kind: world.RebalanceAdvice, Instances: []string{detail.Instance}}
	case m.Source == "aws.autoscaling" && m.Type == "EC2 Instance-terminate Lifecycle Action":
		return detail.hookAction.notice()
	case m.Source == "aws.health" && m.Type == "AWS Health Event":
		return detail.healthEvent.notice(m.Resources)
	case m.Transition == terminateTransition:
		return m.hookAction.notice()
	}
	return world.Notice{}
}

func (a hookAction) notice() world.Notice {
	return world.Notice{Kind: world.TerminationHook, Instances: []string{a.HeldInstance}, Hook: a.Hook}
}

// notice passes over the event with which AWS reports the maintenance as over.
func (e healthEvent) notice(resources []string) world.Notice {
	if e.Service != "EC2" || e.Category != "scheduledChange" || e.Status == "closed" {
		return world.Notice{}
	}
	for _, entity := range e.Entities {
		resources = append(resources, entity.Value)
	}
	return world.Notice{Kind: world.Maintenance, Instances: resources}
}
