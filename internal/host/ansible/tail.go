package ansible

const tailBytes = 16 << 10

// tail keeps the end of a program's output.
type tail struct{ kept []byte }

func (t *tail) Write(more []byte) (int, error) {
	t.kept = append(t.kept, more...)
	t.kept = t.kept[max(0, len(t.kept)-tailBytes):]
	return len(more), nil
}
