package world

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/spec"
)

// EveryGroup, as the last part of the name in a query to a controller, asks for all the groups there.
const EveryGroup = "*"

// Qualify returns the name of a controller's group, or the ID of its machine. Those of a cloud have no colon.
func Qualify(controller spec.Provider, name string) string { return string(controller) + ":" + name }

// ControllerOf splits what Qualify returned. The controller is empty for a cloud's own group or machine.
func ControllerOf(qualified string) (controller spec.Provider, name string) {
	if before, after, found := strings.Cut(qualified, ":"); found && spec.Provider(before).IsController() {
		return spec.Provider(before), after
	}
	return "", qualified
}

// InCloud reports whether a group or a machine is the cloud's own.
func InCloud(name string) bool {
	controller, _ := ControllerOf(name)
	return controller == ""
}

// For returns the part of the query that one controller answers or, with none, the cloud itself.
func (q CloudQuery) For(controller spec.Provider) CloudQuery {
	foreign := func(name string) bool {
		owner, _ := ControllerOf(name)
		return owner != controller
	}
	q.Groups = slices.DeleteFunc(slices.Clone(q.Groups), func(ref GroupRef) bool { return foreign(ref.Name) })
	q.Leaving, q.Scheduling = slices.DeleteFunc(slices.Clone(q.Leaving), foreign), slices.DeleteFunc(slices.Clone(q.Scheduling), foreign)
	if controller != "" {
		q.Details, q.ControlPlane = nil, ControlPlaneQuery{}
	}
	return q
}

// ControllerRead is how one controller's reading went, and what it was asked.
type ControllerRead struct {
	Read  Read
	Query CloudQuery
}

// With returns the cloud's reading with one controller's groups and machines among its own.
func (c Cloud) With(controller spec.Provider, part Cloud) Cloud {
	c.Controllers = cloned(c.Controllers)
	c.Controllers[controller] = ControllerRead{Read: part.Read, Query: part.Query}
	if c.Read.presence == absent {
		c.Read, c.OnlyControllers = Observed(), true
	}
	if !c.Read.Known() || !part.Read.Known() {
		return c
	}
	c.Query.Groups, c.Groups = slices.Concat(c.Query.Groups, part.Query.Groups), slices.Concat(c.Groups, part.Groups)
	slices.SortFunc(c.Groups, func(x, y *Group) int { return cmp.Compare(x.Name, y.Name) })
	c.Instances = cloned(c.Instances)
	maps.Copy(c.Instances, part.Instances)
	return c
}

func cloned[K comparable, V any](m map[K]V) map[K]V {
	clone := make(map[K]V, len(m))
	maps.Copy(clone, m)
	return clone
}

// ReadOf returns the Read that covers a provider's groups.
func (c *Cloud) ReadOf(provider spec.Provider) Read {
	if part, present := c.Controllers[provider]; present && c.Read.Known() {
		return part.Read
	}
	return c.Read
}

// HasAccount reports whether the cloud itself was read, and not only controllers.
func (c *Cloud) HasAccount() bool { return c.Read.Known() && !c.OnlyControllers }

// Pending reports whether the first attempt to read some part has yet to end.
func (c *Cloud) Pending() bool {
	pending := c.Read == Read{}
	for _, part := range c.Controllers {
		pending = pending || part.Read == Read{}
	}
	return pending
}

// Covers reports whether every part was read for exactly these Nodes.
func (c *Cloud) Covers(providerIDs []string) bool {
	covers := c.Read.Known() && (c.OnlyControllers || slices.Equal(c.Query.ProviderIDs, providerIDs))
	for _, part := range c.Controllers {
		covers = covers && part.Read.Known() && slices.Equal(part.Query.ProviderIDs, providerIDs)
	}
	return covers
}

// Predates reports whether a part that was read had not been asked about the Node with that provider ID.
func (c *Cloud) Predates(providerID string) bool {
	lacks := func(asked []string) bool {
		_, found := slices.BinarySearch(asked, providerID)
		return !found
	}
	predates := c.HasAccount() && lacks(c.Query.ProviderIDs)
	for _, part := range c.Controllers {
		predates = predates || (part.Read.Known() && lacks(part.Query.ProviderIDs))
	}
	return predates
}

// Answers reports whether the reading of one controller or, with none, of the cloud itself answers its part of the query.
func (c *Cloud) Answers(controller spec.Provider, query CloudQuery) bool {
	if controller == "" {
		return c.Read.Known() && c.Query.For("").Equal(query.For(""))
	}
	part := c.Controllers[controller]
	return part.Read.Known() && part.Query.Equal(query.For(controller))
}
