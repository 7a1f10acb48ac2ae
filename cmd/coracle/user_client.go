package main

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/api/users"
	"github.com/coracle/coracle/internal/kubeconfig"
	"github.com/coracle/coracle/internal/restclient"
)

// usersClient calls the routes of users and keys, by a command's flags.
type usersClient struct {
	connection connectionFlags
	asJSON     jsonFlag
	config     *rest.Config
	rest       *rest.RESTClient
}

func (c *usersClient) addFlags(command *cobra.Command) {
	c.connection.add(command)
	c.asJSON.add(command)
}

func (c *usersClient) connect(command *cobra.Command) (err error) {
	if c.rest != nil {
		return nil
	}
	if c.config, err = c.connection.restConfig(command); err != nil {
		return err
	}
	// A new kubeconfig holds the authority itself, as it may be used on another machine.
	if err := rest.LoadTLSFiles(c.config); err != nil {
		return err
	}
	c.rest, err = restclient.New(c.config)
	return err
}

func (c *usersClient) get(command *cobra.Command, resource, from string, into any) error {
	if err := c.connect(command); err != nil {
		return err
	}
	request := c.rest.Get().AbsPath("/coracle/v1", resource)
	if from != "" {
		request.Param("continue", from)
	}
	return receive(command, request, into)
}

func (c *usersClient) changeUser(command *cobra.Command, method string, body any, name string) error {
	if name == "" {
		return errors.New("the user's name is empty")
	}
	return c.change(command, method, body, "users", auth.RecordName(name))
}

// change makes a change, and prints its outcome.
func (c *usersClient) change(command *cobra.Command, method string, body any, path ...string) error {
	if err := c.connect(command); err != nil {
		return err
	}
	request := c.rest.Verb(method).AbsPath(append([]string{"/coracle/v1"}, path...)...)
	if body != nil {
		data, err := json.Marshal(body)
		if err != nil {
			return err
		}
		request.SetHeader("Content-Type", runtime.ContentTypeJSON).Body(data)
	}
	var outcome users.Outcome
	if err := receive(command, request, &outcome); err != nil {
		return err
	}
	if outcome.User == nil && outcome.Key == nil {
		return errNoUsers
	}
	var issued *rest.Config
	if credential := outcome.Credential; credential != nil && outcome.User != nil {
		issued = kubeconfig.Reissue(c.config, credential.Certificate, credential.PrivateKey, credential.Authority)
	}
	return changeResult{User: outcome.User, Key: outcome.Key, Notes: outcome.Notes}.print(command, issued, c.asJSON)
}

var errNoUsers = errors.New("the server does not manage users; it is not Coracle, or is an earlier release")

func receive(command *cobra.Command, request *rest.Request, into any) error {
	ctx, stop := interruptible(command.Context())
	defer stop()
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return explainRefusal(err)
	}
	data, _ := result.Raw() // its error is the one above
	if json.Unmarshal(data, into) != nil {
		return errNoUsers
	}
	return nil
}

// explainRefusal gives the likely cause of the two failures whose own messages do not help.
func explainRefusal(err error) error {
	switch {
	case restclient.IsMissingRoute(err):
		return errNoUsers
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("%w: the kubeconfig's credentials are revoked, expired or another server's", err)
	}
	return err
}
