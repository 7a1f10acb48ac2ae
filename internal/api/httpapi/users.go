package httpapi

import (
	"context"
	"fmt"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/json"

	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/api/users"
)

// This file serves the routes of users and keys, which docs/users.md lists.

func (x *exchange) listUsers(ctx context.Context) error {
	return x.sendPrivate(x.Users.List(ctx, x.usersRequest(), x.in.URL.Query().Get("continue")))
}

func (x *exchange) addUser(ctx context.Context) error {
	var wanted users.Addition
	if err := x.readChange(ctx, &wanted); err != nil {
		return err
	}
	return x.sendPrivate(x.Users.Add(ctx, x.usersRequest(), wanted))
}

func (x *exchange) rotateUser(ctx context.Context) error {
	name, err := x.userName()
	if err != nil {
		return err
	}
	var wanted users.Rotation
	if err := x.readChange(ctx, &wanted); err != nil {
		return err
	}
	return x.sendPrivate(x.Users.Rotate(ctx, x.usersRequest(), name, wanted))
}

func (x *exchange) revokeUser(ctx context.Context) error {
	name, err := x.userName()
	if err != nil {
		return err
	}
	if err := x.readChange(ctx, &struct{}{}); err != nil {
		return err
	}
	return x.sendPrivate(x.Users.Revoke(ctx, x.usersRequest(), name))
}

func (x *exchange) listKeys(ctx context.Context) error {
	return x.sendPrivate(x.Users.Keys(ctx, x.usersRequest()))
}

func (x *exchange) rotateKey(ctx context.Context) error {
	// A body that names no overlap must not end every credential at once.
	wanted := users.KeyRotation{OverlapSeconds: -1}
	if err := x.readChange(ctx, &wanted); err != nil {
		return err
	}
	if wanted.Finish {
		wanted.OverlapSeconds = 0
	}
	if wanted.OverlapSeconds < 0 {
		return apierrors.NewBadRequest("the body must set overlapSeconds to 0 or more, or finish to true")
	}
	return x.sendPrivate(x.Users.RotateKey(ctx, x.usersRequest(), x.target.name, wanted))
}

func (x *exchange) usersRequest() users.Request {
	return users.Request{User: x.caller.User, Impersonator: x.caller.Impersonator, Agent: agentOf(x.in), Views: x.views}
}

// userName takes only the one spelling of a name, which is the one that RBAC has been asked about.
func (x *exchange) userName() (string, error) {
	name, err := url.PathUnescape(x.target.name)
	if err != nil || name == "" || auth.RecordName(name) != x.target.name {
		return "", apierrors.NewBadRequest(`in a user's name, write "/" as %252F and "%" as %2525`)
	}
	return name, nil
}

// readChange reads an optional body. It refuses what it would otherwise ignore, as these changes cannot be undone.
func (x *exchange) readChange(ctx context.Context, into any) error {
	if x.in.URL.Query().Has("dryRun") {
		return apierrors.NewBadRequest("this route has no dry run")
	}
	body, err := x.readBody(ctx)
	if err != nil || len(body) == 0 {
		return err
	}
	const longest = 64 << 10
	if len(body) > longest {
		return apierrors.NewRequestEntityTooLargeError(fmt.Sprint("limit is ", longest))
	}
	unknown, err := json.UnmarshalStrict(body, into)
	if err == nil && len(unknown) > 0 {
		err = unknown[0]
	}
	if err != nil {
		return apierrors.NewBadRequest("cannot read the request's body: " + err.Error())
	}
	return nil
}

// sendPrivate sends the result of a call as an answer that no cache may keep.
func (x *exchange) sendPrivate(result any, err error) error {
	if err != nil {
		return err
	}
	x.out.Header().Set("Cache-Control", "no-store")
	return x.sendJSON(result)
}
