package manifest

func parse(name string, data []byte) (*File, error) {
	f, err := newFile(name, data)
	if err != nil {
		return nil, err
	}
	return f, f.parse()
}
