package spec

import "sync/atomic"

// The limits that docs/manifests.md states.
const (
	mebibyte = 1 << 20

	maxFileBytes   = 16 * mebibyte
	maxSourceBytes = 64 * mebibyte
	maxFiles       = 20_000
	maxEntries     = 200_000
	maxFolderDepth = 32
	maxFolderLinks = 4
	maxDocuments   = 50_000
	maxNesting     = 100
	maxIgnoreRules = 10_000

	// A parsed value takes about 200 bytes, so these two bound the memory of a load: what is kept, and what is being parsed.
	maxValues      = 600_000
	maxPunctuation = 250_000

	// What aliases and nodeGroupDefaults repeat is weighed as its text plus valueWeight for each value.
	valueWeight          = 8
	maxDocumentExpansion = mebibyte
	maxSourceExpansion   = 32 * mebibyte

	maxSyntaxFaultsPerFile = 20
	maxFaultsPerManifest   = 100
	maxDiagnostics         = 20_000
)

// A tally counts towards the limits of a whole source while files are parsed side by side.
type tally struct {
	documents, expansion, values, diagnostics atomic.Int64
}

func (t *tally) exceeded() bool {
	return t.documents.Load() > maxDocuments || t.expansion.Load() > maxSourceExpansion ||
		t.values.Load() > maxValues || t.diagnostics.Load() > maxDiagnostics
}

func (t *tally) fault(source string) Diagnostic {
	switch {
	case t.documents.Load() > maxDocuments:
		return fileFault(source, "the source has more than the limit of %d documents; list other tools' files in %s", maxDocuments, ignoreFile)
	case t.values.Load() > maxValues:
		return fileFault(source, "the manifests hold more than the limit of %d values, with aliases and nodeGroupDefaults written out; give each cluster a source of its own", maxValues)
	case t.diagnostics.Load() > maxDiagnostics:
		return fileFault(source, "the source has more than the limit of %d faults and warnings; validate a part of it", maxDiagnostics)
	}
	return fileFault(source, "aliases and nodeGroupDefaults repeat more than the limit of %d MiB in this source; repeat less", maxSourceExpansion/mebibyte)
}
