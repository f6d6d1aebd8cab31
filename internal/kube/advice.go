package kube

import (
	"context"
	"encoding/json"
	"regexp"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

var price = regexp.MustCompile(`^\d{1,4}(\.\d{1,8})?$`)

func (c *Cluster) watchAdvice(ctx context.Context, w *watcher, into map[string]*world.SpotAdvice) error {
	put, drop := keyed(c.facts, into)
	return start(ctx, w, feed[*corev1.Event, *world.SpotAdvice]{
		resource: "events", client: c.api.CoreV1().RESTClient(), example: &corev1.Event{},
		namespace: c.adviceNamespace, fields: "reason=SpotRecommendationGiven",
		trim: trimAdvice, put: put, drop: drop,
	})
}

// trimAdvice returns nil for an Event that is not well formed.
func trimAdvice(event *corev1.Event) *world.SpotAdvice {
	var message struct {
		UseSpot   *bool  `json:"useSpot"`
		SpotPrice string `json:"spotPrice"`
	}
	if json.Unmarshal([]byte(event.Message), &message) != nil || message.UseSpot == nil {
		return nil
	}
	advice := state.Advice{At: event.LastTimestamp.UTC(), Spot: *message.UseSpot}
	if event.LastTimestamp.IsZero() {
		advice.At = event.CreationTimestamp.UTC()
	}
	if advice.Spot {
		advice.Price = message.SpotPrice
		if advice.Price != "" && !price.MatchString(advice.Price) {
			return nil
		}
	}
	return &world.SpotAdvice{Group: event.InvolvedObject.Name, Advice: advice}
}
