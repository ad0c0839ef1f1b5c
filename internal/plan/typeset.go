package plan

// typeSet has one bit for each type of the planner's table, so that hundreds of policies merge quickly.
type typeSet []uint64

func newTypeSet(size int) typeSet { return make(typeSet, (size+63)/64) }

func (s typeSet) has(index int) bool { return s[index/64]&(1<<(index%64)) != 0 }

func (s typeSet) set(index int, in bool) {
	if in {
		s[index/64] |= 1 << (index % 64)
	}
}

func (s typeSet) add(other typeSet) {
	for i, word := range other {
		s[i] |= word
	}
}
