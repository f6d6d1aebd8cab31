package turndown

// parts are the types that plan a night, one for each job. Each is handed only those above it.
type parts struct {
	timekeeper      *timekeeper
	nodePools       *nodePools
	scaler          *scaler
	nightNodeFinder *nightNodeFinder
	strategist      *strategist
	backstop        *backstop
	keeper          *keeper
	placer          *placer
	closer          *closer
	waker           *waker
	sleeper         *sleeper
}

func newParts(n *night) *parts {
	x := &parts{}
	x.timekeeper = &timekeeper{night: n}
	x.nodePools = &nodePools{night: n}
	x.scaler = &scaler{night: n, nodePools: x.nodePools}
	x.nightNodeFinder = &nightNodeFinder{night: n}
	x.strategist = &strategist{night: n, nightNodeFinder: x.nightNodeFinder, scaler: x.scaler}
	x.backstop = &backstop{night: n}
	x.keeper = &keeper{night: n}
	x.placer = &placer{night: n, keeper: x.keeper, scaler: x.scaler}
	x.closer = &closer{night: n, nodePools: x.nodePools, scaler: x.scaler}
	x.waker = &waker{night: n, backstop: x.backstop, nodePools: x.nodePools, scaler: x.scaler}
	x.sleeper = &sleeper{night: n, backstop: x.backstop, closer: x.closer, nightNodeFinder: x.nightNodeFinder, keeper: x.keeper, nodePools: x.nodePools, placer: x.placer, scaler: x.scaler, strategist: x.strategist, waker: x.waker}
	return x
}
