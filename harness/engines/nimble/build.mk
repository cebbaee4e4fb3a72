# R's user Makevars for NIMBLE's builds. HEADER is this cache's copy of header.h.
# The time goes in libnimble and R's own maths, so the generated code gains nothing from -O2.
CXXFLAGS = -O1 -w
CXX17FLAGS = -O1 -w
COMPILER := $(CXX)
CXX := $(shell command -v ccache) $(CXX)

# NIMBLE resolves these through symbolic links, and so back to any path with spaces.
NIMBLE_DIR = $(R_HOME)/library/nimble
NIMBLE_INC_DIR = $(NIMBLE_DIR)/include
RPATH = -Wl,-rpath,$(NIMBLE_DIR)/CppCode

# Without flock, as on macOS, two builds may each make the header.
LOCKED = $(if $(shell command -v flock),flock $(HEADER))

# The first target is make's default, and R defines its own only after reading this file.
all:

%.o: CXXFLAGS += -include $(HEADER) -fpch-preprocess
$(OBJECTS): $(HEADER).gch

$(HEADER).gch:
	$(LOCKED) sh -c 'test -e $@ || { $(COMPILER) $(ALL_CPPFLAGS) $(CXXPICFLAGS) -O1 -w \
	  -c -x c++-header $(HEADER) -o $@.$$$$ && mv $@.$$$$ $@; }'
