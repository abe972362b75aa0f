#include "vm.h"

const char *vmc_name(const vmc_vm *vm) {
    return vmci_is_open(vm) ? vm->header.name : "";
}
