package kube

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
)

const (
	fieldManager   = "nodetide"
	managedByLabel = "app.kubernetes.io/managed-by"
	recordName     = "nodetide-state"
	overridesName  = "nodetide-overrides"
	statusName     = "nodetide-status"
	historyName    = "nodetide-history"
	archiveName    = "nodetide-archive"
	poolsName      = "nodetide-pools"
	// sourceName is a Secret, since manifests can carry user data.
	sourceName = "nodetide-source"
	// outputName is one too, since a playbook may print anything.
	outputName = "nodetide-output"

	plainKey  = "data.json"
	packedKey = "data.json.gz"
	// plainLimit is the size up to which a value is stored so that kubectl shows it.
	// The history never is: it is written too often for its size.
	plainLimit = 256 << 10
)

func ownMeta(name, version string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: Namespace, Name: name, ResourceVersion: version,
		Labels: map[string]string{managedByLabel: fieldManager},
	}
}

func pack(plain []byte) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	// Writing to memory cannot fail.
	_, _ = writer.Write(plain)
	_ = writer.Close()
	return packed.Bytes()
}

func unpack[T state.Stored](packed []byte) (value T, err error) {
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return value, fmt.Errorf("%w: %w", state.ErrDamaged, err)
	}
	plain, err := io.ReadAll(reader)
	if err != nil {
		return value, fmt.Errorf("%w: %w", state.ErrDamaged, err)
	}
	return state.Decode[T](plain)
}

func encode[T state.Stored](name, version string, value T) *corev1.ConfigMap {
	stored := &corev1.ConfigMap{ObjectMeta: ownMeta(name, version)}
	if plain := state.Encode(value); len(plain) <= plainLimit && name != historyName && name != archiveName {
		stored.Data = map[string]string{plainKey: string(plain)}
	} else {
		stored.BinaryData = map[string][]byte{packedKey: pack(plain)}
	}
	return stored
}

func decode[T state.Stored](stored *corev1.ConfigMap) (value T, err error) {
	if packed, ok := stored.BinaryData[packedKey]; ok {
		value, err = unpack[T](packed)
	} else {
		value, err = state.Decode[T]([]byte(stored.Data[plainKey]))
	}
	if err != nil {
		return value, fmt.Errorf("reading ConfigMap %s/%s: %w", Namespace, stored.Name, err)
	}
	return value, nil
}

// load returns the zero value and no version when nothing is stored.
func load[T state.Stored](ctx context.Context, c *Client, name string) (value T, version string, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stored, err := c.api.CoreV1().ConfigMaps(Namespace).Get(ctx, name, metav1.GetOptions{})
	if gone(err) {
		return value, "", nil
	}
	if err != nil {
		return value, "", fmt.Errorf("reading ConfigMap %s/%s: %w", Namespace, name, err)
	}
	value, err = decode[T](stored)
	return value, stored.ResourceVersion, err
}

// save writes over exactly that version or, given none, creates. What someone deleted is made again.
func save[T state.Stored](ctx context.Context, c *Client, name, version string, value T) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	maps := c.api.CoreV1().ConfigMaps(Namespace)
	var stored *corev1.ConfigMap
	var err error
	if version != "" {
		stored, err = maps.Update(ctx, encode(name, version, value), metav1.UpdateOptions{FieldManager: fieldManager})
	}
	if version == "" || gone(err) {
		stored, err = maps.Create(ctx, encode(name, "", value), metav1.CreateOptions{FieldManager: fieldManager})
	}
	if err != nil {
		return "", fmt.Errorf("writing ConfigMap %s/%s: %w", Namespace, name, err)
	}
	return stored.ResourceVersion, nil
}

// replace writes over what is stored, even if that is damaged, but not if it is from a newer release.
func replace[T state.Stored](ctx context.Context, c *Client, name string, value T) error {
	_, version, err := load[T](ctx, c, name)
	if err == nil || errors.Is(err, state.ErrDamaged) {
		_, err = save(ctx, c, name, version, value)
	}
	return err
}

// LoadRecord returns the writer's record and its version.
func (c *Client) LoadRecord(ctx context.Context) (state.Record, string, error) {
	return load[state.Record](ctx, c, recordName)
}

// SaveRecord replaces that version of the record, and returns the new one.
func (c *Client) SaveRecord(ctx context.Context, record state.Record, version string) (string, error) {
	return save(ctx, c, recordName, version, record)
}

// LoadOverrides reads the interventions.
func (c *Client) LoadOverrides(ctx context.Context) (state.Overrides, error) {
	overrides, _, _, err := c.loadOverrides(ctx)
	return overrides, err
}

// EditOverrides changes the interventions, unless a newer release has been the writer. It may call change more than once.
func (c *Client) EditOverrides(ctx context.Context, change func(*state.Overrides)) error {
	// Those who intervene may not read the stored source.
	_, _, record := c.LoadRecord(ctx)
	_, status := c.LoadStatus(ctx)
	_, history := c.LoadHistory(ctx)
	if err := state.FirstNewer(record, status, history); err != nil {
		return err
	}
	return c.editOverrides(ctx, change)
}

// LoadStatus returns the writer's last status, which is zero if there never was one.
func (c *Client) LoadStatus(ctx context.Context) (state.Status, error) {
	status, _, err := load[state.Status](ctx, c, statusName)
	return status, err
}

// SaveStatus replaces the status.
func (c *Client) SaveStatus(ctx context.Context, status state.Status) error {
	return replace(ctx, c, statusName, status)
}

// LoadHistory returns what the writers have done.
func (c *Client) LoadHistory(ctx context.Context) (state.History, error) {
	history, _, err := load[state.History](ctx, c, historyName)
	return history, err
}

// SaveHistory replaces the history.
func (c *Client) SaveHistory(ctx context.Context, history state.History) error {
	return replace(ctx, c, historyName, history)
}

// LoadArchive returns what has moved out of the history.
func (c *Client) LoadArchive(ctx context.Context) (state.History, error) {
	archive, _, err := load[state.History](ctx, c, archiveName)
	return archive, err
}

// SaveArchive replaces the archive.
func (c *Client) SaveArchive(ctx context.Context, archive state.History) error {
	if len(pack(state.Encode(archive))) > corev1.MaxSecretSize*15/16 {
		return state.ErrTooLarge
	}
	return replace(ctx, c, archiveName, archive)
}

// LoadPools returns the notes on GKE's node pools, and their version.
func (c *Client) LoadPools(ctx context.Context) (state.Pools, string, error) {
	return load[state.Pools](ctx, c, poolsName)
}

// SavePools replaces that version of them, and returns the new one.
func (c *Client) SavePools(ctx context.Context, pools state.Pools, version string) (string, error) {
	return save(ctx, c, poolsName, version, pools)
}

// LoadSource returns the last good source, which is zero if there never was one.
func (c *Client) LoadSource(ctx context.Context) (source state.Source, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stored, err := c.api.CoreV1().Secrets(Namespace).Get(ctx, sourceName, metav1.GetOptions{})
	if err == nil {
		source, err = unpack[state.Source](stored.Data[packedKey])
	}
	if ignoreGone(err) != nil {
		return source, fmt.Errorf("reading Secret %s/%s: %w", Namespace, sourceName, err)
	}
	return source, nil
}

// SaveSource replaces the last good source.
func (c *Client) SaveSource(ctx context.Context, source state.Source) error {
	packed := pack(state.Encode(source))
	if len(packed) > corev1.MaxSecretSize {
		return fmt.Errorf("%w: it packs to %d KiB, and a Secret holds %d", state.ErrTooLarge, len(packed)>>10, corev1.MaxSecretSize>>10)
	}
	return c.saveSecret(ctx, sourceName, packedKey, packed)
}

// KeepOutput replaces the output of the last playbook or script that failed, and says how to read it.
func (c *Client) KeepOutput(ctx context.Context, output []byte) (string, error) {
	return op.ShowOutput + " shows its output", c.saveSecret(ctx, outputName, "v1", output)
}

func (c *Client) saveSecret(ctx context.Context, name, key string, content []byte) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	secrets := c.api.CoreV1().Secrets(Namespace)
	secret := &corev1.Secret{ObjectMeta: ownMeta(name, ""), Data: map[string][]byte{key: content}}
	_, err := secrets.Update(ctx, secret, metav1.UpdateOptions{FieldManager: fieldManager})
	if gone(err) {
		_, err = secrets.Create(ctx, secret, metav1.CreateOptions{FieldManager: fieldManager})
	}
	if err != nil {
		return fmt.Errorf("writing Secret %s/%s: %w", Namespace, name, err)
	}
	return nil
}

var (
	storedSecrets    = []string{sourceName, outputName}
	storedConfigMaps = []string{recordName, statusName, historyName, archiveName, poolsName, overridesName, recordName + asideSuffix, overridesName + asideSuffix}
)

// Erase deletes everything that nodetide stores, except the Lease. The source and the record go first:
// a daemon that finds neither may not act until the cluster is bound again.
func (c *Client) Erase(ctx context.Context) (err error) {
	for _, name := range storedSecrets {
		err = errors.Join(err, ignoreGone(c.api.CoreV1().Secrets(Namespace).Delete(ctx, name, metav1.DeleteOptions{})))
	}
	for _, name := range storedConfigMaps {
		err = errors.Join(err, ignoreGone(c.api.CoreV1().ConfigMaps(Namespace).Delete(ctx, name, metav1.DeleteOptions{})))
	}
	if err != nil {
		return fmt.Errorf("deleting the stored state: %w", err)
	}
	return nil
}
