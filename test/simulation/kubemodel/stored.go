package kubemodel

import "strconv"

func (s *store) parts() map[string]*[]byte {
	return map[string]*[]byte{"record": &s.record, "overrides": &s.overrides, "source": &s.source, "status": &s.status, "history": &s.history}
}

// Stored returns the bytes of each part of nodetide's state, by name.
func (c *Cluster) Stored() map[string][]byte {
	parts := map[string][]byte{}
	for name, part := range c.stored.parts() {
		parts[name] = *part
	}
	return parts
}

// Restore replaces one of the parts that Stored names or, with nil, deletes it.
func (c *Cluster) Restore(name string, encoded []byte) {
	*c.stored.parts()[name] = encoded
	if name == "record" {
		c.stored.saves++
		c.stored.recordVersion = strconv.Itoa(c.stored.saves)
		if encoded == nil {
			c.stored.recordVersion = ""
		}
	}
	c.bump()
}
