package verbs

import "context"

// EachItem calls use with each readable object of the list, before its encoding.
func (l *List) EachItem(ctx context.Context, use func(Item) error) error {
	for obj, err := range l.objects(ctx) {
		if err != nil {
			return err
		}
		item, err := itemOf(ctx, l.selected.kind, obj)
		switch {
		case err == nil:
			err = use(item)
		case Unreadable(ctx, l.selected.kind, &obj.Record):
			continue
		}
		if err != nil {
			return err
		}
	}
	return nil
}
