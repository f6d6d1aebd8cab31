package host

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

const (
	// pause holds an edit until the test lets it go.
	pause = `: >"$root/paused"; within 60 test -e "$root/go"` + "\n"
	// die ends the edit's whole session, as a reboot would.
	die = "kill -KILL 0\n"
)

func (m *machine) edit(ctx context.Context, id, steps string) error {
	return m.apply(ctx, somewhere, id, edit{kind: "test", steps: func(s *script) {
		s.WriteString(steps + "\n}\nrecover() {\n" + `cat "$root/etc/a" >"$root/recovered"` + "\n")
	}})
}

func TestEditKeepsModesFollowsLinksAndBacksUp(t *testing.T) {
	m := newMachine(t)
	m.write("etc/real", "old\n")
	m.write("etc/gone", "gone\n")
	require.NoError(t, os.Chmod(m.path("etc/real"), 0o640))
	require.NoError(t, os.Symlink("real", m.path("etc/a")))

	require.NoError(t, m.edit(t.Context(), "one", `echo new | put "$root/etc/a"; remove "$root/etc/gone"`))

	assert.Equal(t, "new\n", m.content("etc/real"))
	info, err := os.Stat(m.path("etc/real"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o640), info.Mode())
	left, _ := os.ReadDir(m.path("etc"))
	assert.Len(t, left, 2, "only the link and its file")
	backups, _ := filepath.Glob(m.path("var/lib/nodetide/backup/*/files/saved" + m.path("etc/*")))
	assert.Len(t, backups, 2)
	info, err = os.Stat(m.path("var/lib/nodetide"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o700), info.Mode().Perm(), "backups hold keys")
}

func TestFailedEditIsPutBackAndRecordedUntilOnePasses(t *testing.T) {
	m := newMachine(t)
	m.write("etc/a", "old\n")
	m.write("etc/b", "kept\n")
	before, _ := os.Stat(m.path("etc/a"))

	err := m.edit(t.Context(), "one", `echo 1 | put "$root/etc/a"; echo 2 | put "$root/etc/a"; remove "$root/etc/b"
		echo new | put "$root/etc/c"; disturbing; fail "it is"  "$(printf 'not\nwell')"`)

	requireClass(t, op.Rejected, "it is not well", err)
	assert.Equal(t, "old\n", m.content("recovered"), "programs reload after the files are back")
	assert.Equal(t, "kept\n", m.content("etc/b"))
	assert.NoFileExists(t, m.path("etc/c"))
	after, _ := os.Stat(m.path("etc/a"))
	assert.Equal(t, before.ModTime(), after.ModTime())
	facts := m.read(world.HostWant{})
	require.NotNil(t, facts.Failure)
	assert.Equal(t, world.HostFailure{Edit: "one", Age: facts.Failure.Age, Message: "it is not well"}, *facts.Failure)
	assert.Less(t, facts.Failure.Age, time.Minute)
	assert.False(t, facts.Busy)

	require.NoError(t, m.edit(t.Context(), "two", ":"))
	assert.Nil(t, m.read(world.HostWant{}).Failure)
}

func TestAnyFailingCommandEndsAnEdit(t *testing.T) {
	m := newMachine(t)
	m.write("etc/a", "old\n")
	err := m.edit(t.Context(), "one", `echo new | put "$root/etc/a"; cat "$root/nowhere"; : >"$root/went-on"`)
	requireClass(t, op.Rejected, "nowhere", err)
	assert.Equal(t, "old\n", m.content("etc/a"))
	assert.NoFileExists(t, m.path("went-on"))
	assert.NoFileExists(t, m.path("recovered"), "nothing had been disturbed")
}

func TestChangedFileMakesAnEditStale(t *testing.T) {
	m := newMachine(t)
	m.write("etc/a", "old\n")
	requireClass(t, op.Outdated, "has changed", m.edit(t.Context(), "one", `expect "$root/etc/a" 0123; echo new | put "$root/etc/a"`))
	assert.Equal(t, "old\n", m.content("etc/a"))
	assert.Nil(t, m.read(world.HostWant{}).Failure)
}

func TestEditOutlivesItsConnectionAndHoldsTheLock(t *testing.T) {
	m := newMachine(t)
	m.write("etc/a", "old\n")
	ctx, hangUp := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- m.edit(ctx, "one", `echo new | put "$root/etc/a"; `+pause+"fail too late") }()
	m.await("the edit to begin", func() bool { return m.exists("paused") })
	hangUp()
	requireClass(t, op.Unknown, "", <-ended)

	assert.True(t, m.read(world.HostWant{}).Busy)
	requireClass(t, op.Deferred, "another edit", m.edit(t.Context(), "two", `: >"$root/second"`))
	assert.NoFileExists(t, m.path("second"))

	m.write("go", "")
	m.awaitIdle()
	assert.Equal(t, "old\n", m.content("etc/a"))
	assert.Equal(t, "too late", m.read(world.HostWant{}).Failure.Message)
}

func TestEditAfterOneThatDiedGoesBackToTheLastCheckedFile(t *testing.T) {
	m := newMachine(t)
	m.write("etc/a", "checked\n")
	requireClass(t, op.Unknown, "did not finish", m.edit(t.Context(), "one", `echo unchecked | put "$root/etc/a"; disturbing; `+die))
	m.awaitIdle()
	requireClass(t, op.Rejected, "no", m.edit(t.Context(), "one", `echo again | put "$root/etc/a"; fail no`))
	assert.Equal(t, "checked\n", m.content("recovered"))
}

func TestOnlyTheLatestBackupsAreKept(t *testing.T) {
	m := newMachine(t)
	for letter := 'a'; letter <= 'z'; letter++ {
		m.write("var/lib/nodetide/backup/2001-"+string(letter)+"/file", "")
	}
	require.NoError(t, m.edit(t.Context(), "one", `echo new | put "$root/etc/a"`))
	kept, _ := os.ReadDir(m.path("var/lib/nodetide/backup"))
	require.Len(t, kept, 20)
	assert.Equal(t, "2001-h", kept[0].Name())
}

func TestAFailureRecordOfAnEarlierReleaseOpensAndOfANewerOneStopsEdits(t *testing.T) {
	const file, newer = "var/lib/nodetide/failure", "2 unheard of\n"
	m := newMachine(t)
	stored, err := os.ReadFile("../../test/formats/v1/host/failure")
	require.NoError(t, err)
	m.write(file, string(stored))
	failure := m.read(world.HostWant{}).Failure
	require.NotNil(t, failure)
	assert.Equal(t, world.HostFailure{Edit: "0123456789abcdef", Age: failure.Age, Message: "nginx -t failed: unknown directive"}, *failure)

	m.write(file, newer)
	requireClass(t, op.Rejected, "newer release", m.edit(t.Context(), "one", `: >"$root/edited"`))
	assert.NoFileExists(t, m.path("edited"))
	assert.Equal(t, newer, m.content(file))

	m.write(file, "damaged\n")
	require.NoError(t, m.edit(t.Context(), "one", ":"))
}

func TestFailureRecords(t *testing.T) {
	now := time.Unix(1000, 0)
	for record, want := range map[string]*world.HostFailure{
		"1 ab 940 two words":  {Edit: "ab", Age: time.Minute, Message: "two words"},
		"1 ab 2000 set back":  {Edit: "ab", Message: "set back"},
		"1 ab 1000 \x1b[2Jhi": {Edit: "ab", Message: "[2Jhi"},
		"2 ab 940 newer":      nil,
		"1 ab soon message":   nil,
		"":                    nil,
	} {
		assert.Equal(t, want, parseFailure(record, now), "%q", record)
	}
}
