package main

import (
	"context"

	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/registration"
)

// ownRegistration is the controller of serve --register. It has a user of
// its own, so that a revocation of the administrator does not stop it.
type ownRegistration struct {
	server     *coracle.Server
	options    registration.Options
	controller *registration.Controller
	// outdated is closed when the controller needs a new certificate.
	outdated <-chan struct{}
}

func (r *ownRegistration) connect() error {
	r.outdated = r.server.RESTConfigChanged()
	config, err := r.server.RESTConfigFor("system:coracle:register", user.SystemPrivilegedGroup)
	if err != nil {
		return err
	}
	controller, err := registration.NewController(config, r.options)
	if err == nil {
		r.controller = controller
	}
	return err
}

// run runs the controller until ctx ends, and replaces it after each rotation.
func (r *ownRegistration) run(ctx context.Context) {
	for {
		term, end := context.WithCancel(ctx)
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			r.controller.Run(term)
		}()
		select {
		case <-r.outdated:
		case <-ctx.Done():
		}
		end()
		<-ended
		if ctx.Err() != nil {
			return
		}
		if err := r.connect(); err != nil {
			r.options.Logger.Error("cannot give the registration controller a new certificate", "error", err)
		}
	}
}
