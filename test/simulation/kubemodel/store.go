package kubemodel

import (
	"bytes"
	"context"
	"errors"
	"strconv"

	"github.com/nodetide/nodetide/internal/model/state"
)

// store holds nodetide's state in its stored form, so that what does not survive encoding is lost here too.
type store struct {
	record, overrides, source, status, history, archive, pools []byte
	recordVersion                                              string
	saves                                                      int
	// overridesRead spares each pass their decoding, as the adapter's watch does.
	overridesRead struct {
		from  []byte
		value *state.Overrides
		err   error
	}
}

func load[T state.Stored](encoded []byte) (value T, err error) {
	if encoded == nil {
		return value, nil
	}
	return state.Decode[T](encoded)
}

// LoadRecord returns the record and its version.
func (c *Cluster) LoadRecord(context.Context) (state.Record, string, error) {
	record, err := load[state.Record](c.stored.record)
	return record, c.stored.recordVersion, err
}

// RecordText returns the record in its stored form.
func (c *Cluster) RecordText() string { return string(c.stored.record) }

// SaveRecord replaces that version of the record.
func (c *Cluster) SaveRecord(_ context.Context, record state.Record, version string) (string, error) {
	if version != c.stored.recordVersion {
		return "", errors.New("the record has been modified")
	}
	if c.refused(func(hook *Workload) bool { return hook.Webhook.GatesState }) {
		return "", errWebhookDown
	}
	c.stored.saves++
	c.stored.record, c.stored.recordVersion = state.Encode(record), strconv.Itoa(c.stored.saves)
	return c.stored.recordVersion, c.wrote("save the record " + string(c.stored.record))
}

// LoadPools returns the notes on GKE's pools. Their text is their version.
func (c *Cluster) LoadPools(context.Context) (state.Pools, string, error) {
	pools, err := load[state.Pools](c.stored.pools)
	return pools, string(c.stored.pools), err
}

// SavePools replaces that version of them.
func (c *Cluster) SavePools(_ context.Context, pools state.Pools, version string) (string, error) {
	if version != string(c.stored.pools) {
		return "", errors.New("the notes have been modified")
	}
	c.stored.pools = state.Encode(pools)
	return string(c.stored.pools), c.wrote("save the notes " + string(c.stored.pools))
}

// Overrides returns the interventions.
func (c *Cluster) Overrides() (state.Overrides, error) {
	if read := &c.stored.overridesRead; read.value == nil || !bytes.Equal(read.from, c.stored.overrides) {
		value, err := load[state.Overrides](c.stored.overrides)
		read.from, read.value, read.err = c.stored.overrides, &value, err
	}
	return *c.stored.overridesRead.value, c.stored.overridesRead.err
}

// PutRecordAside keeps a copy of the record.
func (c *Cluster) PutRecordAside(context.Context) error {
	c.Aside = append(c.Aside, string(c.stored.record))
	return c.wrote("put the record aside")
}

// KeepOverrides replaces damaged ones. The model needs no right to create them.
func (c *Cluster) KeepOverrides(context.Context) error {
	if _, err := c.Overrides(); !errors.Is(err, state.ErrDamaged) {
		return nil
	}
	return errors.Join(c.EditOverrides(func(*state.Overrides) {}), c.wrote("put the overrides aside"))
}

// EditOverrides changes the interventions, as a command does.
func (c *Cluster) EditOverrides(change func(*state.Overrides)) error {
	overrides, err := load[state.Overrides](c.stored.overrides)
	if errors.Is(err, state.ErrDamaged) {
		c.Aside = append(c.Aside, string(c.stored.overrides))
		overrides, err = state.InPlaceOfDamaged(c.now()), nil
	}
	change(&overrides)
	c.stored.overrides = state.Encode(overrides)
	c.bump()
	return err
}

// LoadSource returns the last good source.
func (c *Cluster) LoadSource(context.Context) (state.Source, error) {
	return load[state.Source](c.stored.source)
}

// SaveSource replaces the last good source.
func (c *Cluster) SaveSource(_ context.Context, source state.Source) error {
	c.stored.source = state.Encode(source)
	return c.wrote("save the source")
}

// LoadStatus returns the last status.
func (c *Cluster) LoadStatus(context.Context) (state.Status, error) {
	return load[state.Status](c.stored.status)
}

// SaveStatus replaces the status.
func (c *Cluster) SaveStatus(_ context.Context, status state.Status) error {
	c.stored.status = state.Encode(status)
	return c.wrote("save the status")
}

// LoadHistory returns the history.
func (c *Cluster) LoadHistory(context.Context) (state.History, error) {
	return load[state.History](c.stored.history)
}

// SaveHistory replaces the history.
func (c *Cluster) SaveHistory(_ context.Context, history state.History) error {
	c.stored.history = state.Encode(history)
	return c.wrote("save the history")
}

// LoadArchive returns the older history.
func (c *Cluster) LoadArchive(context.Context) (state.History, error) {
	return load[state.History](c.stored.archive)
}

// SaveArchive replaces the older history.
func (c *Cluster) SaveArchive(_ context.Context, archive state.History) error {
	c.stored.archive = state.Encode(archive)
	return c.wrote("save the archive")
}
