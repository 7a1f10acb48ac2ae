package sqlite

import "golang.org/x/sys/windows"

func measureVolume(dir string) (volume, error) {
	name, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return volume{}, err
	}
	var available, size uint64
	if err := windows.GetDiskFreeSpaceEx(name, &available, &size, nil); err != nil {
		return volume{}, err
	}
	return volume{size: int64(min(size, unlimited)), available: int64(min(available, unlimited)), fileLimit: unlimited}, nil
}
