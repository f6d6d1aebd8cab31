package state

import "reflect"

// unshare replaces every pointer, slice and map within a settable value by a copy. Every pass clones
// the record, which through JSON would be a quarter of its work.
func unshare(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for i := range v.NumField() {
			// What is not exported, such as the inside of a time, is never edited.
			if field := v.Field(i); field.CanSet() {
				unshare(field)
			}
		}
	case kind == reflect.Pointer && !v.IsNil():
		v.Set(copyOf(v.Elem()).Addr())
	case kind == reflect.Slice && !v.IsNil():
		items := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		for i := range reflect.Copy(items, v) {
			unshare(items.Index(i))
		}
		v.Set(items)
	case kind == reflect.Map && !v.IsNil():
		entries := reflect.MakeMapWithSize(v.Type(), v.Len())
		for entry := v.MapRange(); entry.Next(); {
			entries.SetMapIndex(entry.Key(), copyOf(entry.Value()))
		}
		v.Set(entries)
	}
}

func copyOf(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	unshare(copied)
	return copied
}
