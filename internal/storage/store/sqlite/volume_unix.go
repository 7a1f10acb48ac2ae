//go:build linux || darwin || freebsd

package sqlite

import (
	"math"
	"syscall"
)

func measureVolume(dir string) (volume, error) {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(dir, &stat); err != nil {
		return volume{}, err
	}
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit); err != nil {
		return volume{}, err
	}
	// The types of these fields differ between systems.
	block := float64(stat.Bsize)
	return volume{
		size:      boundedSize(block * float64(stat.Blocks)),
		available: boundedSize(block * float64(stat.Bavail)),
		fileLimit: boundedSize(float64(limit.Cur)),
	}, nil
}

func boundedSize(bytes float64) int64 { return int64(math.Min(bytes, unlimited)) }
