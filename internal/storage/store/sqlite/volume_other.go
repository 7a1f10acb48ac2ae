//go:build !linux && !darwin && !freebsd && !windows

package sqlite

import "errors"

func measureVolume(string) (volume, error) { return volume{}, errors.ErrUnsupported }
