package users

import (
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// pageBytes is the size of the records after which a page ends.
const pageBytes = 1 << 20

// List returns a page of the users, from the Continue of the last page. The administrator is first, and the rest go by name.
func (r *Registry) List(ctx context.Context, by Request, from string) (*Page, error) {
	v, err := by.Views.View(ctx)
	if err != nil {
		return nil, err
	}
	page, size := &Page{Users: []User{}}, 0
	add := func(name string) error {
		d, err := r.draft(ctx, v, name)
		if err == nil {
			page.Users = append(page.Users, d.describe())
		}
		return err
	}
	if from == "" {
		if err := add(auth.AdminName); err != nil {
			return nil, err
		}
	}
	for stored, err := range v.Range(ctx, view.Query{Collection: store.Collection{Resource: auth.UserRecords}, From: from}) {
		if err != nil {
			return nil, err
		}
		if size > pageBytes {
			page.Continue = stored.Path()
			break
		}
		size += len(stored.Value)
		name, err := url.PathUnescape(stored.Name)
		if err == nil && name != auth.AdminName {
			err = add(name)
		}
		if err != nil {
			return nil, err
		}
	}
	return page, nil
}

// describe goes by the latest certificate that works, or else by the latest.
func (d *draft) describe() User {
	latest := d.latest()
	if latest == nil {
		return User{Name: d.name, State: Revoked, Revoked: d.Revoked.Truncate(time.Second)}
	}
	described := User{Name: d.name, State: Expired, Namespace: d.Namespace}
	for _, c := range slices.Backward(d.Certificates) {
		if !d.hasEnded(c) {
			latest, described.State = &c, Active
			break
		}
	}
	described.Groups, described.Issued, described.IssuedBy = latest.Groups, latest.Issued, latest.IssuedBy
	described.Expires, described.OldAuthority = d.end(*latest), latest.Authority != d.keys.Authorities[0].ID
	if d.Binding != nil {
		described.Role = d.Binding.Role
	}
	return described
}
