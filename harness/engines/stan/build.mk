# CmdStan's makefile, with its precompiled header kept in our cache: conda's build has it turned
# off, and the toolchain may be read-only. The header saves more than half of every build.
CXXFLAGS += -I $(HEADERS)
O := 2
include makefile

$(HEADERS)/stan/model/model_header.hpp.gch:
	mkdir -p $(@D)
	$(COMPILE.cpp) -x c++-header stan/src/stan/model/model_header.hpp -o $@.partial
	mv $@.partial $@

%.server.o: %.server.cpp
	$(COMPILE.cpp) -O1 $< -o $@.partial
	mv $@.partial $@

# One object file serves both the sampler and the density.
$(FOLDER)/density: $(FOLDER)/model.o $(FOLDER)/model
	$(LINK.cpp) $< $(SERVER) $(LDLIBS) $(SUNDIALS_TARGETS) $(TBB_TARGETS) -o $@
	rm $<
