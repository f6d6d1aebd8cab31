package awssim

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

// object is a JSON object in an event.
type object = map[string]any

// AddQueue creates a queue, unless it exists, and returns its URL. From then on EventBridge sends it
// spot warnings, rebalance recommendations, Health events and termination lifecycle actions.
func (s *Sim) AddQueue(name string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := s.queue(name); err != nil {
		s.queues = append(s.queues, &queue{name: name})
	}
	return s.queueURL(name)
}

// Enqueue puts any message on a queue.
func (s *Sim) Enqueue(queue, body string) error {
	return s.change(func() error {
		q, err := s.queue(queue)
		if err != nil {
			return fmt.Errorf("sending to queue %q: %w", queue, err)
		}
		s.enqueue(q, body)
		return nil
	})
}

// Messages returns the bodies of a queue's undeleted messages, oldest first, also those in flight.
func (s *Sim) Messages(queue string) (bodies []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if q, err := s.queue(queue); err == nil {
		for _, m := range q.messages {
			bodies = append(bodies, m.body)
		}
	}
	return bodies
}

// Interrupt warns of a spot instance's end, which comes after Config.InterruptTime whatever holds it.
func (s *Sim) Interrupt(id string) error {
	return s.changeSpot(id, func(i *instance) {
		i.endAt(s.now.Add(s.config.InterruptTime), EndInterrupted)
		// AWS puts the zone where this ARN should have the region and the account.
		s.publish("aws.ec2", "EC2 Spot Instance Interruption Warning", "arn:aws:ec2:"+i.Zone+":instance/"+id,
			object{"instance-id": id, "instance-action": "terminate"})
	})
}

// RecommendRebalance says that a spot instance is at risk. Nothing else comes of it.
func (s *Sim) RecommendRebalance(id string) error {
	return s.changeSpot(id, func(i *instance) {
		s.publish("aws.ec2", "EC2 Instance Rebalance Recommendation", "arn:aws:ec2:"+i.Zone+":instance/"+id, object{"instance-id": id})
	})
}

// ScheduleMaintenance announces in a Health event that an instance will be retired, and does so after that long.
func (s *Sim) ScheduleMaintenance(id string, after time.Duration) error {
	const code = "AWS_EC2_INSTANCE_RETIREMENT_SCHEDULED"
	return s.change(func() error {
		i := s.instance(id)
		if i == nil || !i.alive() {
			return fmt.Errorf("scheduling maintenance of instance %s: it is not alive", id)
		}
		at := s.now.Add(after)
		i.endAt(at, EndMaintenance)
		s.publish("aws.health", "AWS Health Event", id, object{
			"eventArn": "arn:aws:health:" + s.config.Region + "::event/EC2/" + code + "/" + code + "_" + s.newUUID(),
			"service":  "EC2", "eventTypeCode": code, "eventTypeCategory": "scheduledChange", "eventScopeCode": "ACCOUNT_SPECIFIC",
			"statusCode": "upcoming", "eventRegion": s.config.Region, "affectedAccount": Account,
			"startTime": at.UTC().Format(http.TimeFormat), "endTime": at.UTC().Format(http.TimeFormat),
			"eventDescription": []object{{"language": "en_US", "latestDescription": "EC2 has detected degradation of the underlying hardware."}},
			"affectedEntities": []object{{"entityValue": id}},
		})
		return nil
	})
}

func (i *instance) endAt(at time.Time, end End) {
	if i.ReclaimAt.IsZero() || at.Before(i.ReclaimAt) {
		i.ReclaimAt, i.reclaim = at, end
	}
}

func (s *Sim) changeSpot(id string, f func(*instance)) error {
	return s.change(func() error {
		i := s.instance(id)
		if i == nil || !i.alive() || !i.Spot {
			return fmt.Errorf("instance %s is not a living spot instance", id)
		}
		f(i)
		return nil
	})
}

func (s *Sim) publish(source, kind, resource string, detail object) {
	for _, q := range s.queues {
		s.enqueueJSON(q, object{
			"version": "0", "id": s.newUUID(), "detail-type": kind, "source": source, "account": Account,
			"time": s.now.UTC().Format(time.RFC3339), "region": s.config.Region, "resources": []string{resource}, "detail": detail,
		})
	}
}

func (s *Sim) enqueueJSON(q *queue, body object) {
	encoded, err := json.Marshal(body)
	if err != nil {
		panic(err)
	}
	s.enqueue(q, string(encoded))
}

func (s *Sim) announceAction(i *instance, a action) {
	detail := object{
		"LifecycleActionToken": a.token, "AutoScalingGroupName": i.Group, "LifecycleHookName": a.name,
		"EC2InstanceId": i.ID, "LifecycleTransition": a.transition, "Origin": "EC2", "Destination": "AutoScalingGroup",
	}
	if a.metadata != "" {
		detail["NotificationMetadata"] = a.metadata
	}
	if a.transition == onTerminate {
		detail["Origin"], detail["Destination"] = "AutoScalingGroup", "EC2"
		s.publish("aws.autoscaling", "EC2 Instance-terminate Lifecycle Action", s.group(i.Group).arn, detail)
	}
	s.notify(a.hook, detail)
}

func (s *Sim) sendTestNotification(g *group, h hook) {
	s.notify(h, object{"Event": "autoscaling:TEST_NOTIFICATION", "AutoScalingGroupName": g.name, "AutoScalingGroupARN": g.arn})
}

// notify writes to a hook's own target, if that is a queue. Such a message has no envelope.
func (s *Sim) notify(h hook, body object) {
	if q := first(s.queues, func(q *queue) bool { return s.arn(ServiceSQS, q.name) == h.target }); q != nil {
		body["Service"], body["AccountId"], body["RequestId"] = "AWS Auto Scaling", Account, s.newUUID()
		body["Time"] = s.now.UTC().Format("2006-01-02T15:04:05.000Z")
		s.enqueueJSON(q, body)
	}
}
