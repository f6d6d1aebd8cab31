package spec

import (
	"io/fs"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
)

func TestAFileThatIsNotWhatItSeemsIsAFault(t *testing.T) {
	for text, want := range map[string]string{
		"version https://git-lfs.github.com/spec/v1\noid sha256:07\nsize 412\n":                      "Git LFS pointer",
		"apiVersion: ENC[AES256_GCM,data:x]\nkind: ENC[AES256_GCM,data:y]\nsops: {version: 3.9.0}\n": "SOPS",
		`{"data": "ENC[AES256_GCM,data:x]", "sops": {}}`:                                             "SOPS",
		policy("a", "1d") + "sops: {}":                                                               "SOPS",
		"$ANSIBLE_VAULT;1.1;AES256\n6162\n6364\n":                                                    "Ansible Vault",
		"../base/groups.yaml":                                                                        "checked out as text",
		"-----BEGIN AGE ENCRYPTED FILE-----\nYWdl\n":                                                 "one piece of text",
		"":                     "the file is empty",
		byteOrderMark + "\r\n": "the file is empty",
		"\x00GITCRYPT\x00\x01\x02 and then the rest of the file": "control character",
	} {
		files := map[string]string{"c.yaml": eksCluster, "groups.yaml": text}
		assert.Regexp(t, "^groups.yaml:.*"+want, onlyFault(t, folder(files), "."))
		files[ignoreFile] = "groups.yaml"
		mustLoad(t, folder(files), ".")
	}
}

func TestASubmoduleThatIsNotCheckedOutIsAFault(t *testing.T) {
	fsys := folder(map[string]string{"a/c.yaml": eksCluster, ".gitmodules": "[submodule \"base\"]\n\tpath = a/base\n\turl = ../base\n"})
	fsys["a/leftover"] = &fstest.MapFile{Mode: fs.ModeDir}
	mustLoad(t, fsys, "a")
	fsys["a/base"] = &fstest.MapFile{Mode: fs.ModeDir}
	assert.Contains(t, onlyFault(t, fsys, "a"), "a/base:1:1: this submodule is not checked out")
}
