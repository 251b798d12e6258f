package observe

// ConfigDir is the config directory of the observed minion.
func (o *Observer) ConfigDir() string { return o.place.ConfigDir }
